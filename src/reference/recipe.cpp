#include "reference/recipe.hpp"

#include <algorithm>
#include <cmath>

#include "reference/answer.hpp"

namespace lb::reference {
namespace {

// Integers up to 2^bits survive: `total` in any partial sum of an element, `tap` in one edge's contribution.
struct ExactBits {
  int total, tap;
};

ExactBits exact_bits(const Layer& layer, const Numerics& numerics) {
  // A normalised gradient is never an integer, so thinning it would gain nothing.
  const Numerics used = layer.normalises() && layer.is_backward() ? Numerics{} : numerics;
  // One bit is spare, for accumulators that align their addends and drop the rest.
  ExactBits bits{used.accumulator_bits - 1, used.accumulator_bits - 1};
  if (layer.pass == Pass::wgrad) {
    if (!used.weight_gradient) return bits;
    // The whole sum is rounded to p bits. 2^(2p - 7) random signs stay 11 deviations short of 2^p.
    return {std::min(bits.total, 2 * precision_of(*used.weight_gradient) - 7), 0};
  }
  if (used.running_total) bits.total = std::min(bits.total, precision_of(*used.running_total));
  bits.tap = std::min(bits.total, precision_of(used.tap_partials.value_or(Element::f32)));
  return bits;
}

// `edges` is the most that one element sums over. Only amplitudes of 1 are thinned, and only they can give
// sums of more than the output's precision; at most 2^23 random signs stay 20 deviations short of fp16's
// limit.
Recipe recipe_for(const Layer& layer, int64_t edges, const ExactBits& bits) {
  const bool wgrad = layer.pass == Pass::wgrad;
  const int64_t channels = summed_channels(layer);
  // Many distinct values make each edge the maximum somewhere; few make ties.
  if (layer.takes_maxima()) return {.row_amplitude = layer.is_backward() ? 3 : 127};
  edges = std::max<int64_t>(edges, 1);
  const int64_t total = (int64_t{1} << bits.total) - kLargestBias - (layer.scale_shift ? kLargestShift : 0) -
                        (layer.residual ? kLargestResidual : 0);
  const int64_t per_edge = std::min(int64_t{1} << bits.tap, total / edges);
  const double resolved = 1 / unit_roundoff(wgrad ? Element::f32 : output_element(layer.dtype));

  for (auto [rows, factors] : {std::pair{7, 3}, {3, 3}, {3, 1}, {1, 1}}) {
    if (!layer.is_conv()) factors = 1;
    // Among an even count of weights, one is 2.
    const int64_t largest = rows * (channels * factors + 1 - channels % 2);
    // About four deviations of the sum: past the output's precision, its rounding could hide an edge.
    const double reach = 2.0 * rows * factors * std::sqrt(static_cast<double>(edges * channels));
    if (largest <= per_edge && (reach <= resolved || rows == 1)) return {rows, factors, channels};
  }
  if (per_edge >= 1) return {.kept_weights = (std::min(per_edge, channels) - 1) | 1};
  // Even one term for each edge is too many. The count kept at random has half the room as its mean, and the
  // odds that it fills the room are below 1e-20, from bf16's 256 up.
  return {.row_density = static_cast<double>(total) / static_cast<double>(2 * edges)};
}

// Where the layer alone bounds them: the most edges that one element sums over.
std::optional<int64_t> known_edges(const Problem& problem) {
  const Layer& layer = problem.layer;
  if (layer.pass == Pass::wgrad) return problem.rows_out();
  if (!layer.has_kernel_map()) return std::nullopt;
  return std::min<int64_t>(layer.window.taps(), layer.is_backward() ? problem.rows_out() : problem.rows_in());
}

int64_t longest_list(const Adjacency& links) {
  int64_t longest = 0;
  for (int64_t row = 0; row < links.count; ++row) longest = std::max(longest, std::ssize(links[row]));
  return longest;
}

// The length of the list that an item lies in, on average.
template <class Item>
double usual_length(const Lists<Item>& lists) {
  double squares = 0;
  for (int64_t list = 0; list < lists.count; ++list) squares += std::pow(lists[list].size(), 2);
  return lists.total() == 0 ? 1 : squares / static_cast<double>(lists.total());
}

// Whether no sum has so many terms that lost precision could hide in the real fill's bound.
bool has_only_short_sums(const Problem& problem) {
  constexpr int64_t kShort = 32;
  const Layer& layer = problem.layer;
  if (layer.normalises()) return false;
  if (const std::optional<int64_t> edges = known_edges(problem))
    return *edges * summed_channels(layer) <= kShort;
  return (layer.op == Op::devoxelize) != layer.is_backward();
}

}  // namespace

int64_t summed_channels(const Layer& layer) {
  if (!layer.is_conv() || layer.pass == Pass::wgrad) return 1;
  return (layer.pass == Pass::dgrad ? layer.channels_out : layer.channels_in) / layer.groups;
}

Recipe exact_recipe(const Posed& posed, const Numerics& numerics) {
  const Layer& layer = posed.problem.layer;
  std::optional<int64_t> edges = known_edges(posed.problem);
  if (!edges) edges = longest_list(layer.is_backward() ? posed.edges->by_input() : posed.edges->by_output());
  return recipe_for(layer, *edges, exact_bits(layer, numerics));
}

bool adds_narrow_rows(const Layer& layer) {
  if (layer.dtype == Dtype::fp32 || layer.has_kernel_map() || layer.takes_maxima()) return false;
  if (layer.op != Op::devoxelize) return !layer.is_backward();
  return layer.is_backward() && layer.interpolation == Interpolation::nearest;
}

Scattering sparse_recipe(const Posed& posed) {
  const Layer& layer = posed.problem.layer;
  const EdgeMap& edges = *posed.edges;
  const auto lists = [&]() -> const Adjacency& {
    return layer.is_backward() ? edges.by_input() : edges.by_output();
  };
  if (adds_narrow_rows(layer)) {
    // A sum of 2^16 random signs stays 30 deviations short of 2^13, up to which it is exact. The size keeps a
    // mean from underflowing.
    const double density =
        std::min(1.0, 0x1p16 / static_cast<double>(std::max<int64_t>(1, longest_list(lists()))));
    return {density, density < 0.25 ? 16.0 : 1.0};
  }
  // Enough terms to cancel, which shows a rounded partial sum; few enough for a bound of some ten roundoffs.
  constexpr int64_t kTerms = 8;
  // A bias gradient adds narrow rows too, so its terms come in runs that share a partial sum.
  const int64_t run = layer.pass == Pass::wgrad && layer.bias && layer.dtype != Dtype::fp32 ? 4 : 1;
  const double length = layer.pass == Pass::wgrad ? usual_length(edges.by_tap()) : usual_length(lists());
  const double density = std::min(
      1.0, static_cast<double>(kTerms * run) / (length * static_cast<double>(summed_channels(layer))));
  // Features keep a variance of 1 as far as their element allows, so that the sums match the bias and a mean
  // does not underflow.
  const double largest = layer.dtype == Dtype::fp8 ? 128 : 1024;
  return {density, layer.is_backward() ? 1 : std::min(largest, 1 / std::sqrt(density)), run};
}

std::vector<Fill> fills_of(const Problem& problem) {
  if (problem.layer.op == Op::map || problem.layer.takes_maxima() || has_only_short_sums(problem))
    return {Fill::exact, Fill::real};
  return {Fill::exact, Fill::sparse, Fill::real};
}

int fill_class(const Problem& problem, const Numerics& numerics) {
  const Layer& layer = problem.layer;
  const ExactBits bits = exact_bits(layer, numerics);
  const ExactBits usual = exact_bits(layer, {});
  const std::optional<int64_t> edges = known_edges(problem);
  const bool as_usual = edges ? recipe_for(layer, *edges, bits) == recipe_for(layer, *edges, usual)
                              : bits.total == usual.total && bits.tap == usual.tap;
  return as_usual ? 0 : bits.total * 64 + bits.tap;
}

}  // namespace lb::reference
