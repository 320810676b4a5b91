#include "variants/cpu/conv_operands.hpp"

#include <cmath>

#include "variants/cpu/floats.hpp"
#include "variants/cpu/products.hpp"

namespace lb::cpu {
namespace {

constexpr int64_t kBiasParts = 32;

}  // namespace

std::vector<float> plain_weights(const Layer& layer, const Buffers& buffers) {
  const bool quantised = layer.weights != Quantisation::none;
  std::vector<float> weights(int64_t{layer.window.taps()} * layer.channels_in *
                             (layer.channels_out / layer.groups));
  read_floats(quantised ? Element::i8 : input_element(layer.dtype), buffers.get(Role::weights), 0, weights);
  if (!quantised) return weights;
  const int64_t scale_groups = divide_up(layer.channels_in, layer.weight_group);
  for_each_weight(layer, [&](int64_t index, int64_t tap, int64_t in, int64_t out) {
    const int64_t pair = (tap * scale_groups + in / layer.weight_group) * layer.channels_out + out;
    weights[index] = std::fma(buffers.get<float>(Role::scales)[pair], weights[index],
                              buffers.get<float>(Role::offsets)[pair]);
  });
  return weights;
}

NormFactors::NormFactors(PlanContext& context, PlanTraits& traits)
    : layer_(context.layer()),
      table_(neighbour_table(context, Direction::gather)),
      squares_(traits.packed_bytes, int64_t{table_.taps} * layer_.channels_out),
      factors_(traits.workspace_bytes, table_.rows * layer_.channels_out) {}

void NormFactors::pack(const float* weights, const Buffers& buffers) const {
  float* squares = squares_.in(buffers.packed);
  std::fill_n(squares, int64_t{table_.taps} * layer_.channels_out, 0.0F);
  for_each_weight(layer_, [&](int64_t index, int64_t tap, int64_t /*in*/, int64_t out) {
    squares[tap * layer_.channels_out + out] += weights[index] * weights[index];
  });
}

const float* NormFactors::compute(const Buffers& buffers) const {
  constexpr float kEpsilon = 1e-8F;
  const int64_t channels = layer_.channels_out;
  const float* squares = squares_.in(buffers.packed);
  float* factors = factors_.in(buffers.workspace);
  for_each_item(table_.rows, table_.taps * channels, [&](int64_t row) {
    const std::span<float> sums(factors + row * channels, channels);
    std::ranges::fill(sums, 0.0F);
    for (int tap = 0; tap < table_.taps; ++tap) {
      if (table_.of_tap(tap)[row] == kNoRow) continue;
      for (int64_t n = 0; n < channels; ++n) sums[n] += squares[tap * channels + n];
    }
    for (float& sum : sums) sum = 1 / std::sqrt(sum + kEpsilon);
  });
  return factors;
}

MaskedGradient::MaskedGradient(const Problem& problem, PlanTraits& traits)
    : layer_(problem.layer),
      rows_(problem.rows_out()),
      is_as_given_(output_element(layer_.dtype) == Element::f32 && !layer_.relu && !layer_.normalises()),
      values_(traits.workspace_bytes, is_as_given_ ? 0 : rows_ * layer_.channels_out),
      partial_sums_(traits.workspace_bytes, layer_.bias ? kBiasParts * layer_.channels_out : 0) {}

void MaskedGradient::sum_columns(const float* gradient, const Buffers& buffers) const {
  auto* total = buffers.get<float>(Role::grad_bias);
  if (total == nullptr) return;
  const int64_t channels = layer_.channels_out;
  const auto add_rows = [&](const float* rows, int64_t first, int64_t end, float* sums) {
    std::fill_n(sums, channels, 0.0F);
    for (int64_t row = first; row < end; ++row) {
      for (int64_t n = 0; n < channels; ++n) sums[n] += rows[row * channels + n];
    }
  };
  float* parts = partial_sums_.in(buffers.workspace);
  for_each_item(kBiasParts, rows_ * channels / kBiasParts, [&](int64_t part) {
    add_rows(gradient, rows_ * part / kBiasParts, rows_ * (part + 1) / kBiasParts, parts + part * channels);
  });
  add_rows(parts, 0, kBiasParts, total);
}

const float* MaskedGradient::compute(const Buffers& buffers, const float* factors) const {
  if (is_as_given_) {
    sum_columns(buffers.get<float>(Role::grad_output), buffers);
    return buffers.get<float>(Role::grad_output);
  }
  constexpr int64_t kPiece = 1024;
  const int64_t count = rows_ * layer_.channels_out;
  float* values = values_.in(buffers.workspace);
  for_each_item(divide_up(count, kPiece), kPiece, [&](int64_t piece) {
    const int64_t first = piece * kPiece;
    const std::span<float> gradient(values + first, std::min(kPiece, count - first));
    read_floats(input_element(layer_.dtype), buffers.get(Role::grad_output), first, gradient);
    if (!layer_.relu) return;
    std::array<float, kPiece> saved;
    read_floats(output_element(layer_.dtype), buffers.get(Role::saved_output), first,
                {saved.data(), gradient.size()});
    for (size_t i = 0; i < gradient.size(); ++i) gradient[i] = saved[i] > 0 ? gradient[i] : 0;
  });
  sum_columns(values, buffers);
  if (factors != nullptr) for_each_item(count, 1, [&](int64_t i) { values[i] *= factors[i]; });
  return values;
}

}  // namespace lb::cpu
