#include "reference/diagnose.hpp"

#include "core/text.hpp"
#include "reference/bound.hpp"
#include "reference/cells.hpp"
#include "reference/parallel.hpp"

namespace lb::reference {
namespace {

// A row with m edges has 2m hypotheses of m edges each.
constexpr size_t kMostEdgesToExplain = 125;

std::string tap_text(const Geometry& geometry, int64_t tap) {
  const Axes position = geometry.tap_position(static_cast<int>(tap));
  return text("tap {} ({}, {}, {})", tap, position[0], position[1], position[2]);
}

struct Place {
  std::string words;
  std::optional<Coord> voxel;
};

Place row_place(const SharedRows& rows, int64_t row) {
  if (!rows) return {text("point {}", row)};
  return {text("voxel {} (row {})", coord_text(rows->coords[row]), row), rows->coords[row]};
}

Place place_of(const Posed& posed, Role role, int64_t row, int64_t column) {
  const Problem& problem = posed.problem;
  const Layer& layer = problem.layer;
  const auto within = [](Place place, const std::string& part) {
    place.words += ", " + part;
    return place;
  };
  switch (role) {
    case Role::output:
      return within(row_place(problem.output, row), text("channel {}", column));
    case Role::grad_features:
      return within(row_place(problem.input, row), text("channel {}", column));
    case Role::grad_weights: {
      const int64_t width = layer.channels_out / layer.groups;
      const int64_t group = column / width / (layer.channels_in / layer.groups);
      return {text("{}, input channel {}, output channel {}", tap_text(layer.geometry, row), column / width,
                   group * width + column % width)};
    }
    case Role::grad_bias:
      return {text("channel {}", row)};
    case Role::output_coords:
      return within(row_place(problem.output, row), text("column {}", column));
    case Role::table:
      return within(row_place(layer.layout == MapLayout::table ? problem.output : problem.input, column),
                    tap_text(layer.geometry, row));
    case Role::pairs: {
      const Lists<Pair>& pairs = posed.edges->by_tap();
      const int64_t* starts = pairs.starts.get();
      const int64_t tap = std::upper_bound(starts, starts + pairs.count, row) - starts - 1;
      return within(row_place(problem.output, pairs.items[row].output),
                    text("{}, the {} row", tap_text(layer.geometry, tap), column == 0 ? "input" : "output"));
    }
    default:
      return {text("entry {}", row)};
  }
}

// A row's edges as a faulty kernel might have seen them. Rows are numbered by their place in the true list.
struct Hypothesis {
  std::string words;
  std::vector<Link> links;
};

std::vector<Hypothesis> hypotheses_for(const Layer& layer, std::span<const Link> links) {
  std::vector<Link> truth;
  for (const Link& link : links) truth.push_back({static_cast<int32_t>(truth.size()), link.tap});
  std::vector<Hypothesis> all;
  for (const Link& link : truth) {
    const std::string edge =
        text("the edge of {} with row {}", tap_text(layer.geometry, link.tap), links[link.row].row);
    Hypothesis lost{edge + " is missing", truth};
    lost.links.erase(lost.links.begin() + link.row);
    Hypothesis doubled{edge + " counts twice", truth};
    doubled.links.push_back(link);
    all.insert(all.end(), {lost, doubled});
  }
  for (Link& link : truth) link.tap = layer.geometry.taps() - 1 - link.tap;
  all.push_back({"the taps are mirrored", truth});
  return all;
}

// The inputs, with those that have a row for each end of an edge cut down to the linked rows.
Operands linked_inputs(Operands inputs, std::span<const Link> links) {
  for (auto& entry : inputs) {
    if (entry.first != Role::features && entry.first != Role::grad_output &&
        entry.first != Role::saved_output)
      continue;
    const Tensor whole = entry.second;
    const int64_t width = whole.shape()[1];
    entry.second = tabulate(whole.element(), {std::ssize(links), width},
                            [&](int64_t i) { return whole.at(links[i / width].row * width + i % width); });
  }
  return inputs;
}

// Solves a small problem with one row for each hypothesis. Exactly one must give the variant's row.
std::optional<std::string> explain_row(const Answer& answer, const Mismatch& mismatch, int64_t row,
                                       const Numerics& numerics) {
  const Layer& layer = answer.posed.problem.layer;
  const bool backward = mismatch.role == Role::grad_features;
  // Elsewhere a gradient also depends on the edges of other rows.
  const bool separable = !backward || layer.op == Op::sum_pool || (layer.is_conv() && !layer.normalises());
  if (!layer.has_kernel_map() || !separable) return std::nullopt;
  const EdgeMap& edges = *answer.posed.edges;
  const std::span<const Link> links = (backward ? edges.by_input() : edges.by_output())[row];
  if (links.size() > kMostEdgesToExplain) return std::nullopt;

  const std::vector<Hypothesis> hypotheses = hypotheses_for(layer, links);
  const auto append = [&](int64_t index, std::vector<Link>& found) {
    found.insert(found.end(), hypotheses[index].links.begin(), hypotheses[index].links.end());
  };
  const EdgeMap supposed(backward ? EdgeMap::Side::input : EdgeMap::Side::output,
                         collect_links(std::ssize(hypotheses), 1, append), std::ssize(links),
                         layer.geometry.taps());
  const Operands inputs = linked_inputs(answer.inputs, links);
  const Expected expected =
      solve_arithmetic({layer, supposed, nullptr, inputs, answer.fill}).at(mismatch.role);

  const Element element = mismatch.actual.element();
  const int64_t width = mismatch.actual.shape()[1];
  std::vector<std::string> fitting;
  for (int64_t index = 0; index < std::ssize(hypotheses); ++index) {
    const Bound bound = row_bound(expected.summation, index, element, numerics);
    bool fits = true;
    for (int64_t c = 0; c < width && fits; ++c) {
      const double got = mismatch.actual.at(row * width + c);
      const double wanted = expected.value.at(index * width + c);
      fits = expected.magnitude
                 ? std::fabs(got - wanted) <= bound.at(wanted, expected.magnitude->at(index * width + c))
                 : got == round_to(element, wanted);
    }
    if (fits) fitting.push_back(hypotheses[index].words);
  }
  if (fitting.size() != 1) return std::nullopt;
  return "the row is as if " + fitting[0];
}

}  // namespace

Verdict diagnose(const Answer& answer, const Mismatch& mismatch, const Numerics& numerics) {
  const Expected& expected = answer.outputs.at(mismatch.role);
  const Tensor& actual = mismatch.actual;
  const int64_t width = actual.size() / actual.shape()[0];
  const int64_t row = mismatch.index / width;
  const double got = actual.at(mismatch.index);
  const double wanted = expected.value.at(mismatch.index);
  const Place place = place_of(answer.posed, mismatch.role, row, mismatch.index % width);

  std::string words =
      text("{} at {}: got {:.10g}, expected {:.10g}", name_of(mismatch.role), place.words, got, wanted);
  if (expected.magnitude) {
    const Bound bound = row_bound(expected.summation, row, actual.element(), numerics);
    words += text(" within {:.2g}", bound.at(wanted, expected.magnitude->at(mismatch.index)));
  }
  if (std::isnan(got) && !std::isnan(wanted)) {
    words += "; it was never written, or was computed from unwritten memory";
  } else if (mismatch.role == Role::output || mismatch.role == Role::grad_features) {
    if (const auto explanation = explain_row(answer, mismatch, row, numerics)) words += "; " + *explanation;
  }
  words += text("; {} of {} elements wrong", mismatch.count, actual.size());
  return {words, place.voxel};
}

}  // namespace lb::reference
