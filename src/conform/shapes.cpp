#include "conform/shapes.hpp"

#include <algorithm>
#include <set>

#include "conform/edges.hpp"
#include "core/text.hpp"

namespace lb::conform {
namespace {

// Entry N has every way to depart from the usual shape along N axes.
std::vector<std::vector<Recipe>> departures_by_count() {
  std::vector<std::vector<Recipe>> by_count(departures().size() + 1);
  by_count[0].emplace_back();
  for (const std::vector<Recipe>& axis : departures()) {
    for (size_t count = by_count.size() - 1; count > 0; --count) {
      for (const Recipe& fewer : by_count[count - 1]) {
        for (const Recipe& step : axis) by_count[count].push_back(fewer + step);
      }
    }
  }
  return by_count;
}

struct Search {
  Footing footing;
  std::vector<Recipe> tried;
  std::vector<const Offer*> offers;  // one for each that was tried

  void ask(const std::vector<Recipe>& changes, Prober& prober, const Recipe& start = {}) {
    const Recipe usual = usual_shape(footing.kernel.op) + start;
    for (const Recipe& change : changes) {
      const Recipe shape = usual + change;
      if (const std::optional<Case> one = shape.make_case(footing.kernel)) {
        tried.push_back(shape);
        offers.push_back(prober.ask(*one, footing.subject->info.name));
      }
    }
  }
};

std::vector<Search> searches_of(const std::vector<Subject>& subjects) {
  std::vector<Search> searches;
  for (const Subject& subject : subjects) {
    for (const Op op : subject.info.ops) {
      for (const Pass pass : subject.info.passes) {
        for (const Dtype dtype : subject.info.dtypes) {
          const bool is_repeat = op == Op::map && dtype != Dtype::fp32;  // a map has no dtype
          if (!is_repeat) searches.push_back({{&subject, {op, pass, dtype}}});
        }
      }
    }
  }
  return searches;
}

// The edges that change the layer alone may be the only shapes of a special kernel or configuration.
std::vector<Recipe> layer_edges() {
  std::vector<Recipe> recipes;
  for (const Edge& edge : edges()) {
    if (edge.name.find("cloud=") == std::string::npos) recipes.push_back(edge.pinned);
  }
  return recipes;
}

}  // namespace

std::vector<size_t> with_new_configs(const std::vector<const Offer*>& offers) {
  std::set<std::string> seen;
  std::vector<size_t> places;
  for (size_t i = 0; i < offers.size(); ++i) {
    const size_t before = seen.size();
    seen.insert(offers[i]->configs.begin(), offers[i]->configs.end());
    if (seen.size() > before) places.push_back(i);
  }
  return places;
}

std::vector<Footing> find_footings(const std::vector<Subject>& subjects, Prober& prober, Findings& findings) {
  const std::vector<std::vector<Recipe>> by_count = departures_by_count();
  const std::vector<Recipe> rare = layer_edges();
  std::vector<Search> searches = searches_of(subjects);
  for (Search& search : searches) {
    search.ask(by_count[0], prober);
    search.ask(by_count[1], prober);
    if (!search.footing.subject->is_exhaustive) continue;
    search.ask(by_count[2], prober);
    search.ask(rare, prober);
  }
  prober.settle();
  for (Search& search : searches) {
    if (!search.footing.subject->is_exhaustive || !with_new_configs(search.offers).empty()) continue;
    for (size_t count = 3; count < by_count.size(); ++count) search.ask(by_count[count], prober);
  }
  prober.settle();
  // Further configurations are likeliest next to a shape that is accepted, however unusual that is.
  for (Search& search : searches) {
    const std::vector<size_t> found = with_new_configs(search.offers);
    if (!search.footing.subject->is_exhaustive || found.empty()) continue;
    const Recipe first = search.tried[found.front()];
    search.ask(by_count[1], prober, first);
    search.ask(rare, prober, first);
  }
  prober.settle();

  std::vector<Footing> footings;
  for (auto& [footing, tried, offers] : searches) {
    for (const size_t place : with_new_configs(offers)) footing.shapes.push_back(tried[place]);
    if (!footing.shapes.empty()) {
      footings.push_back(footing);
    } else if (!offers.empty() && !offers.front()->reason.empty()) {
      const auto [op, pass, dtype] = footing.kernel;
      findings.add_declined(footing.subject->info.name, offers.front()->reason,
                            text("every {} {} {}", name_of(dtype), name_of(op), name_of(pass)));
    }
  }
  return footings;
}

}  // namespace lb::conform
