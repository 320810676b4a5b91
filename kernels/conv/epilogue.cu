#include <algorithm>

#include "kernels/conv/epilogue.cuh"

namespace latticebench::kernels {
namespace {

constexpr float kNormEpsilon = 1e-8F;

template <class T, int kWidth, class Out>
__global__ void effective_gradient_kernel(OutputGradient gradient, const float* factors, bool to_tf32,
                                          Out* result) {
  const int64_t offset = thread_item() * kWidth;
  if (offset >= int64_t{gradient.rows} * gradient.channels) return;
  auto values = masked_gradient<T, kWidth>(gradient, offset);
  if (factors != nullptr) {
    const auto scale = load_floats<kWidth>(factors + offset);
#pragma unroll
    for (int index = 0; index < kWidth; ++index) {
      values[index] *= scale[index];
      if (to_tf32) values[index] = from_float<Tf32>(values[index]).value;
    }
  }
  store_floats(result + offset, values);
}

int bias_gradient_parts(int rows) { return std::min(ceil_div(rows, 128), 512); }

template <class T, int kWidth>
__global__ void column_sums_kernel(OutputGradient gradient, float* partials) {
  const int channel = grid_channel<kWidth>();
  const int rows = channel < gradient.channels ? gradient.rows : 0;
  Floats<kWidth> sums{};
#pragma unroll 4
  for (int row = grid_row(); row < rows; row += gridDim.x * blockDim.y) {
    const auto values = masked_gradient<T, kWidth>(gradient, int64_t{row} * gradient.channels + channel);
#pragma unroll
    for (int index = 0; index < kWidth; ++index) sums[index] += values[index];
  }
  sums = fold_block_rows(sums, Add{});
  if (threadIdx.y == 0 && channel < gradient.channels) {
    store_floats(partials + int64_t{blockIdx.x} * gradient.channels + channel, sums);
  }
}

// Threads in y share the parts of one sum.
__global__ void sum_partials_kernel(const float* __restrict__ partials, int parts, int64_t count,
                                    float* sums) {
  const int64_t item = thread_item();
  Floats<1> sum{};
  if (item < count) {
#pragma unroll 8
    for (int part = threadIdx.y; part < parts; part += blockDim.y) sum[0] += partials[part * count + item];
  }
  sum = fold_block_rows(sum, Add{});
  if (threadIdx.y == 0 && item < count) sums[item] = sum[0];
}

template <class T>
__global__ void square_weights_kernel(Weights weights, float* squares) {
  const int64_t item = thread_item();
  if (item >= int64_t{weights.taps} * weights.channels_out) return;
  const int tap = static_cast<int>(item / weights.channels_out);
  const int out = static_cast<int>(item % weights.channels_out);
  const int group_out = weights.channels_out / weights.groups;
  // Terms of one sign do not cancel their rounding errors, so the sum is kept wide.
  double sum = 0;
  for (int in = 0; in < weights.channels_in / weights.groups; ++in) {
    const double weight = weight_at<T>(weights, tap, out / group_out, in, out % group_out);
    sum += weight * weight;
  }
  squares[item] = static_cast<float>(sum);
}

template <int kWidth>
__global__ void norm_factors_kernel(const float* squares, Table gather, int channels, float* factors) {
  const int row = grid_row();
  const int channel = grid_channel<kWidth>();
  if (row >= gather.rows || channel >= channels) return;
  Floats<kWidth> sums{};
  bool has_edge = false;
#pragma unroll 9
  for (int tap = 0; tap < gather.taps; ++tap) {
    const bool present = __ldg(gather.entries + int64_t{tap} * gather.rows + row) >= 0;
    const auto square = load_floats<kWidth>(squares + int64_t{tap} * channels + channel);
    has_edge |= present;
#pragma unroll
    for (int index = 0; index < kWidth; ++index) sums[index] += present ? square[index] : 0;
  }
#pragma unroll
  for (int index = 0; index < kWidth; ++index) {
    sums[index] = has_edge ? 1 / sqrtf(sums[index] + kNormEpsilon) : 0;
  }
  store_floats(factors + int64_t{row} * channels + channel, sums);
}

template <class Out, int kWidth>
__global__ void finish_output_kernel(const float* sums, Epilogue epilogue, Out* output, int rows,
                                     int channels) {
  const int row = grid_row();
  const int channel = grid_channel<kWidth>();
  if (row >= rows || channel >= channels) return;
  const int64_t offset = int64_t{row} * channels + channel;
  // A plain load, since the output may be the sums.
  const auto pack = *reinterpret_cast<const Pack<float, kWidth>*>(sums + offset);
  finish_pack(same_bits<Floats<kWidth>>(pack), epilogue, output, offset, channel);
}

template <class T>
__global__ void dequantise_kernel(Weights weights, bool to_tf32, T* plain) {
  const int64_t item = thread_item();
  if (item >= weights.count()) return;
  const int group_in = weights.channels_in / weights.groups;
  const int group_out = weights.channels_out / weights.groups;
  const int row = static_cast<int>(item / group_out);
  const int channel = row % weights.channels_in;
  const float weight = weight_at<T>(weights, row / weights.channels_in, channel / group_in,
                                    channel % group_in, static_cast<int>(item % group_out));
  plain[item] = from_float<T>(to_tf32 ? from_float<Tf32>(weight).value : weight);
}

__global__ void pack_int4_kernel(const int8_t* values, int64_t count, uint8_t* packed) {
  const int64_t low = 2 * thread_item();
  if (low >= count) return;
  const int high = low + 1 < count ? values[low + 1] : 0;
  packed[low / 2] = static_cast<uint8_t>((values[low] & 15) | (high & 15) << 4);
}

}  // namespace

void effective_gradient(Dtype dtype, const OutputGradient& gradient, const float* factors, void* result,
                        cudaStream_t stream) {
  with_trainable_storage(dtype, [&](auto type) {
    using T = decltype(type);
    with_width<T>(gradient.channels, [&](auto width) {
      launch(effective_gradient_kernel<T, decltype(width)::value, T>,
             grid_for(int64_t{gradient.rows} * gradient.channels / width), stream, gradient, factors,
             dtype == Dtype::tf32, static_cast<T*>(result));
    });
  });
}

void effective_gradient_fp32(Dtype dtype, const OutputGradient& gradient, const float* factors, float* result,
                             cudaStream_t stream) {
  with_trainable_storage(dtype, [&](auto type) {
    launch(effective_gradient_kernel<decltype(type), 1, float>,
           grid_for(int64_t{gradient.rows} * gradient.channels), stream, gradient, factors, false, result);
  });
}

size_t bias_gradient_workspace(int rows, int channels) {
  return sizeof(float) * bias_gradient_parts(rows) * channels;
}

void bias_gradient(Dtype dtype, const OutputGradient& gradient, float* grad_bias, void* workspace,
                   cudaStream_t stream) {
  const int parts = bias_gradient_parts(gradient.rows);
  auto* partials = static_cast<float*>(workspace);
  with_trainable_storage(dtype, [&](auto type) {
    using T = decltype(type);
    with_width<T>(gradient.channels, [&](auto width) {
      Grid grid = row_grid(gradient.rows, gradient.channels / width);
      grid.blocks.x = parts;
      launch(column_sums_kernel<T, decltype(width)::value>, grid, stream, gradient, partials);
    });
  });
  sum_partials(partials, parts, gradient.channels, grad_bias, stream);
}

void sum_partials(const float* partials, int parts, int64_t count, float* sums, cudaStream_t stream) {
  const int sharers = parts <= 8 ? 1 : parts <= 64 ? 8 : 32;
  Grid grid = grid_for(count, kRowBlockThreads / sharers);
  grid.threads.y = sharers;
  launch(sum_partials_kernel, grid, stream, partials, parts, count, sums);
}

void square_weights(Dtype dtype, const Weights& weights, float* squares, cudaStream_t stream) {
  with_storage(dtype, [&](auto type) {
    launch(square_weights_kernel<decltype(type)>, grid_for(int64_t{weights.taps} * weights.channels_out, 64),
           stream, weights, squares);
  });
}

void norm_factors(const float* squares, const Table& gather, int channels, float* factors,
                  cudaStream_t stream) {
  with_width<float>(channels, [&](auto width) {
    launch(norm_factors_kernel<decltype(width)::value>, row_grid(gather.rows, channels / width), stream,
           squares, gather, channels, factors);
  });
}

void finish_output(Dtype dtype, const float* sums, const Epilogue& epilogue, void* output, int rows,
                   int channels, cudaStream_t stream) {
  with_storage(dtype, [&](auto type) {
    using Out = Result<decltype(type)>;
    with_width<Out>(channels, [&](auto width) {
      launch(finish_output_kernel<Out, decltype(width)::value>, row_grid(rows, channels / width), stream,
             sums, epilogue, static_cast<Out*>(output), rows, channels);
    });
  });
}

void dequantise_weights(Dtype dtype, const Weights& weights, void* plain, cudaStream_t stream) {
  with_storage(dtype, [&](auto type) {
    using T = decltype(type);
    launch(dequantise_kernel<T>, grid_for(weights.count()), stream, weights, dtype == Dtype::tf32,
           static_cast<T*>(plain));
  });
}

void pack_int4(const int8_t* values, int64_t count, uint8_t* packed, cudaStream_t stream) {
  launch(pack_int4_kernel, grid_for(ceil_div<int64_t>(count, 2)), stream, values, count, packed);
}

}  // namespace latticebench::kernels
