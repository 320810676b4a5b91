#include "kernels/cpu/conv_operands.hpp"

#include <cmath>

#include "kernels/cpu/coord_index.hpp"
#include "kernels/cpu/floats.hpp"

namespace latticebench::kernels::cpu {

namespace {

void sum_columns(Call& call, const float* gradient) {
  if (call.layer.pass != Pass::wgrad || !call.layer.bias) return;
  constexpr int64_t kParts = 32;
  const int64_t channels = call.layer.channels_out, rows = call.task.rows_out;
  auto* parts = call.workspace.take<float>(kParts * channels);
  if (!call.runs()) return;
  const auto add_rows = [&](const float* values, int64_t first, int64_t end, float* sums) {
    std::fill_n(sums, channels, 0.0F);
    for (int64_t row = first; row < end; ++row) {
      for (int64_t n = 0; n < channels; ++n) sums[n] += values[row * channels + n];
    }
  };
  for_each_item(kParts, rows * channels / kParts, [&](int64_t part) {
    add_rows(gradient, rows * part / kParts, rows * (part + 1) / kParts, parts + part * channels);
  });
  add_rows(parts, 0, kParts, call.arrays.grad_bias.as<float>());
}

void mask_gradient(const Call& call, std::span<float> values) {
  constexpr int64_t kPiece = 1024;
  const Layer& layer = call.layer;
  for_each_item(ceil_div<int64_t>(std::ssize(values), kPiece), kPiece, [&](int64_t piece) {
    const int64_t first = piece * kPiece;
    const std::span<float> gradient =
        values.subspan(first, std::min<int64_t>(kPiece, std::ssize(values) - first));
    read_floats(input_element(layer.dtype), call.arrays.grad_output.data, first, gradient);
    if (!layer.relu) return;
    std::array<float, kPiece> saved;
    read_floats(output_element(layer.dtype), call.arrays.saved_output.data, first,
                {saved.data(), gradient.size()});
    for (size_t i = 0; i < gradient.size(); ++i) gradient[i] = saved[i] > 0 ? gradient[i] : 0;
  });
}

}  // namespace

std::vector<float> plain_weights(const Call& call) {
  const Layer& layer = call.layer;
  const bool quantised = layer.weights != Quantisation::none;
  std::vector<float> weights(int64_t{layer.window.taps()} * layer.channels_in *
                             (layer.channels_out / layer.groups));
  read_floats(quantised ? Element::i8 : input_element(layer.dtype), call.arrays.weights.data, 0, weights);
  if (!quantised) return weights;
  const int64_t scale_groups = ceil_div(layer.channels_in, layer.weight_group);
  for_each_weight(layer, [&](int64_t index, int64_t tap, int64_t in, int64_t out) {
    const int64_t pair = (tap * scale_groups + in / layer.weight_group) * layer.channels_out + out;
    weights[index] =
        std::fma(call.arrays.scales.as<float>()[pair], weights[index], call.arrays.offsets.as<float>()[pair]);
  });
  return weights;
}

const float* find_factors(Call& call) {
  if (!call.layer.normalises()) return nullptr;
  constexpr float kEpsilon = 1e-8F;
  const Table table = neighbour_table(call, Direction::gather);
  const int64_t channels = call.layer.channels_out;
  auto* squares = call.packed.take<float>(table.taps * channels);
  auto* factors = call.workspace.take<float>(table.rows * channels);
  if (call.packs()) {
    const std::vector<float> weights = plain_weights(call);
    std::fill_n(squares, table.taps * channels, 0.0F);
    for_each_weight(call.layer, [&](int64_t index, int64_t tap, int64_t /*in*/, int64_t out) {
      squares[tap * channels + out] += weights[index] * weights[index];
    });
  }
  if (!call.runs()) return factors;
  for_each_item(table.rows, table.taps * channels, [&](int64_t row) {
    const std::span<float> sums(factors + row * channels, channels);
    std::ranges::fill(sums, 0.0F);
    for (int tap = 0; tap < table.taps; ++tap) {
      if (table.of_tap(tap)[row] == kNoRow) continue;
      for (int64_t n = 0; n < channels; ++n) sums[n] += squares[tap * channels + n];
    }
    for (float& sum : sums) sum = 1 / std::sqrt(sum + kEpsilon);
  });
  return factors;
}

const float* find_gradient(Call& call, const float* factors) {
  const Layer& layer = call.layer;
  if (output_element(layer.dtype) == Element::f32 && !layer.relu && !layer.normalises()) {
    sum_columns(call, call.arrays.grad_output.as<float>());
    return call.arrays.grad_output.as<float>();
  }
  const int64_t count = int64_t{call.task.rows_out} * layer.channels_out;
  auto* values = call.workspace.take<float>(count);
  if (call.runs()) mask_gradient(call, {values, values + count});
  sum_columns(call, values);
  if (call.runs() && factors != nullptr) for_each_item(count, 1, [&](int64_t i) { values[i] *= factors[i]; });
  return values;
}

}  // namespace latticebench::kernels::cpu
