#pragma once

#include "kernels/common/channels.cuh"
#include "kernels/conv/epilogue.hpp"

namespace latticebench::kernels {

// The weight from a group's input channel `in` to its output channel `out`, in any format.
template <class T>
__device__ __forceinline__ float weight_at(const Weights& weights, int tap, int group, int in, int out) {
  const int group_in = weights.channels_in / weights.groups;
  const int group_out = weights.channels_out / weights.groups;
  const int channel = group * group_in + in;
  const int64_t index = (int64_t{tap} * weights.channels_in + channel) * group_out + out;
  if (weights.format == WeightFormat::plain) return to_float(static_cast<const T*>(weights.values)[index]);

  const auto* bytes = static_cast<const int8_t*>(weights.values);
  const int level = weights.format == WeightFormat::int8
                        ? bytes[index]
                        : (((bytes[index / 2] >> (index % 2 * 4)) & 15) ^ 8) - 8;
  const int64_t scale_row =
      int64_t{tap} * ceil_div(weights.channels_in, weights.scale_group) + channel / weights.scale_group;
  const int64_t scale = scale_row * weights.channels_out + group * group_out + out;
  return fmaf(weights.scales[scale], static_cast<float>(level), weights.offsets[scale]);
}

// The epilogue's steps after the factors, on the pack that starts at `channel` of a row, `offset` values into
// the output.
template <class Out, int kWidth>
__device__ __forceinline__ Floats<kWidth> activated(Floats<kWidth> sums, const Epilogue& epilogue,
                                                    int64_t offset, int channel) {
  const auto add = [&](const Out* values) {
    const auto terms = load_floats<kWidth>(values);
#pragma unroll
    for (int index = 0; index < kWidth; ++index) sums[index] += terms[index];
  };
  if (epilogue.bias != nullptr) add(static_cast<const Out*>(epilogue.bias) + channel);
  if (epilogue.scale != nullptr) {
    const auto scale = load_floats<kWidth>(epilogue.scale + channel);
    const auto shift = load_floats<kWidth>(epilogue.shift + channel);
#pragma unroll
    for (int index = 0; index < kWidth; ++index) sums[index] = fmaf(sums[index], scale[index], shift[index]);
  }
  if (epilogue.residual != nullptr) add(static_cast<const Out*>(epilogue.residual) + offset);
  if (epilogue.relu) {
    // Unlike fmaxf, the comparison lets a NaN through.
#pragma unroll
    for (int index = 0; index < kWidth; ++index) sums[index] = sums[index] < 0 ? 0 : sums[index];
  }
  return sums;
}

// All of the epilogue, and the store.
template <class Out, int kWidth>
__device__ __forceinline__ void finish_pack(Floats<kWidth> sums, const Epilogue& epilogue, Out* output,
                                            int64_t offset, int channel) {
  if (epilogue.factors != nullptr) {
    const auto factors = load_floats<kWidth>(epilogue.factors + offset);
#pragma unroll
    for (int index = 0; index < kWidth; ++index) sums[index] *= factors[index];
  }
  store_floats(output + offset, activated<Out>(sums, epilogue, offset, channel));
}

template <class T, int kWidth>
__device__ __forceinline__ Floats<kWidth> masked_gradient(const OutputGradient& gradient, int64_t offset) {
  auto values = load_floats<kWidth>(static_cast<const T*>(gradient.values) + offset);
  if (gradient.saved_output != nullptr) {
    const auto saved = load_floats<kWidth>(static_cast<const T*>(gradient.saved_output) + offset);
#pragma unroll
    for (int index = 0; index < kWidth; ++index) values[index] = saved[index] > 0 ? values[index] : 0;
  }
  return values;
}

}  // namespace latticebench::kernels
