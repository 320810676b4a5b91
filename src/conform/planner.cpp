#include "conform/planner.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "conform/edges.hpp"
#include "conform/shapes.hpp"

namespace lb::conform {
namespace {

// A fault that shows in few launches is caught over the hundreds of cases.
constexpr int kLaunches = 6, kFewestLaunches = 3;
constexpr size_t kConfigsPerTurn = 3;

// One edge on one kernel of one variant.
struct Question {
  const Footing* footing;
  const Edge* edge;
  size_t turn;
  std::vector<const Offer*> offers;  // the most wanted first

  const Subject& subject() const { return *footing->subject; }

  void ask(const Recipe& shape, Prober& prober) {
    if (const std::optional<Case> one = (shape + edge->pinned).make_case(footing->kernel))
      offers.push_back(prober.ask(*one, subject().info.name));
  }

  void ask_at_own_shapes(Prober& prober) {
    std::vector<Recipe> shapes = footing->shapes;
    // Tiles differ between a variant's shapes, and each has its own tail of rows.
    if (!subject().is_exhaustive && edge->is_of_rows && edge->thrift.empty())
      std::swap(shapes[0], shapes[turn % shapes.size()]);
    if (!subject().is_exhaustive) shapes.resize(1);
    for (const Recipe& shape : shapes) {
      if (!edge->thrift.empty()) ask(shape + edge->thrift, prober);
      ask(shape, prober);
    }
  }

  // A variant may take an edge at some widths or windows only.
  void ask_at_nearby_shapes(Prober& prober) {
    for (const std::vector<Recipe>& axis : departures()) {
      for (const Recipe& step : axis) ask(footing->shapes.front() + edge->thrift + step, prober);
      if (!subject().is_exhaustive) return;
    }
  }

  Check check_of(const Offer* offer) const {
    const bool is_exhaustive = subject().is_exhaustive;
    Check check{offer->one, subject().info.name, offer->configs,
                is_exhaustive && edge->thrift.empty() ? kLaunches : kFewestLaunches};
    std::vector<std::string>& configs = check.configs;
    if (!is_exhaustive && !edge->is_key && configs.size() > kConfigsPerTurn) {
      std::rotate(configs.begin(),
                  configs.begin() + static_cast<int>(turn * kConfigsPerTurn % configs.size()), configs.end());
      configs.resize(kConfigsPerTurn);
    }
    return check;
  }
};

// The kernels of a family take turns at the edges. A convolution's gradients are families of their own.
Pass family_pass(const Kernel& kernel) {
  const Layer layer = bare_layer(kernel.op, kernel.pass);
  return layer.is_conv() && layer.is_backward() ? kernel.pass : Pass::forward;
}

// Variants agree on the pass and the dtype where they can, so that they share references.
const Footing* whose_turn(const std::vector<const Footing*>& family, size_t turn) {
  std::set<Pass> passes;
  for (const Footing* footing : family) passes.insert(footing->kernel.pass);
  const Pass due = *std::next(passes.begin(), static_cast<int>(turn % passes.size()));
  return std::ranges::min(family, {}, [&](const Footing* footing) {
    const auto [op, pass, dtype] = footing->kernel;
    return std::pair(pass != due, (turn + static_cast<size_t>(dtype)) % names_of(Dtype{}).size());
  });
}

std::vector<Question> ask_every_edge(const std::vector<Footing>& footings, Prober& prober) {
  std::map<std::tuple<const Subject*, Op, Pass>, std::vector<const Footing*>> families;
  for (const Footing& footing : footings)
    families[{footing.subject, footing.kernel.op, family_pass(footing.kernel)}].push_back(&footing);
  std::vector<Question> questions;
  for (size_t place = 0; place < edges().size(); ++place) {
    const Edge& edge = edges()[place];
    for (const auto& [key, family] : families) {
      const auto [subject, op, pass] = key;
      if (!edge.pinned.suits(op)) continue;
      const size_t turn = place + static_cast<size_t>(op) + static_cast<size_t>(pass);
      const Footing* due = whose_turn(family, turn);
      for (const Footing* footing : family) {
        const bool is_key = edge.is_key && footing->kernel.pass != Pass::one_shot;
        if (!subject->is_exhaustive && !is_key && footing != due) continue;
        questions.push_back({footing, &edge, turn});
        questions.back().ask_at_own_shapes(prober);
      }
    }
  }
  return questions;
}

}  // namespace

std::vector<Check> plan_checks(const std::vector<Subject>& subjects, Prober& prober, Findings& findings) {
  const std::vector<Footing> footings = find_footings(subjects, prober, findings);
  std::vector<Question> questions = ask_every_edge(footings, prober);
  prober.settle();
  for (Question& question : questions) {
    if (with_new_configs(question.offers).empty()) question.ask_at_nearby_shapes(prober);
  }
  prober.settle();

  std::vector<Check> checks;
  std::set<const Offer*> taken;
  for (const Question& question : questions) {
    const Subject& subject = question.subject();
    std::vector<size_t> places = with_new_configs(question.offers);
    if (places.empty() && !question.offers.empty() && !question.offers.front()->reason.empty())
      findings.add_declined(subject.info.name, question.offers.front()->reason, question.edge->name);
    if (!subject.is_exhaustive && places.size() > 1) places.resize(1);
    for (const size_t place : places) {
      const Offer* offer = question.offers[place];
      if (taken.insert(offer).second) checks.push_back(question.check_of(offer));
    }
  }
  return checks;
}

}  // namespace lb::conform
