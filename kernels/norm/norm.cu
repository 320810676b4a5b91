#include "kernels/norm/norm.hpp"

#include "kernels/common/channels.cuh"
#include "kernels/conv/epilogue.hpp"
#include "kernels/parameters/transfer.cuh"

namespace latticebench::kernels {
namespace {

// Enough that a thread's work on its channels' statistics is small beside them.
constexpr int kThreadRows = 8;

template <class T, int kWidth>
__device__ __forceinline__ Floats<kWidth> load_row(const NormCall& call, const void* array, int row,
                                                   int channel) {
  return load_floats<kWidth>(static_cast<const T*>(array) + int64_t{row} * call.task.channels + channel);
}

template <class T, int kWidth, bool kBackward>
__global__ void sum_terms(NormCall call) {
  const TrainingNorm& task = call.task;
  const int channel = grid_channel<kWidth>();
  Floats<kWidth> firsts{}, seconds{}, pivots{};
  if (channel < task.channels) {
    ChannelNorm norms[kWidth];
    if constexpr (kBackward) {
#pragma unroll
      for (int i = 0; i < kWidth; ++i)
        norms[i] = ChannelNorm::stored(call.statistics, task.channels, channel + i);
    } else {
#pragma unroll
      for (int index = 0; index < kPivotRows; ++index) {
        const auto values = load_row<T, kWidth>(call, call.features, pivot_row(index, task.rows), channel);
#pragma unroll
        for (int i = 0; i < kWidth; ++i) pivots[i] += values[i] / kPivotRows;
      }
    }
#pragma unroll 4
    for (int row = grid_row(); row < task.rows; row += gridDim.x * blockDim.y) {
      const auto values = load_row<T, kWidth>(call, call.features, row, channel);
      const auto gradients = kBackward ? load_row<T, kWidth>(call, call.grad_output, row, channel) : values;
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        const float term =
            kBackward ? norms[i].passed(gradients[i], values[i], task.relu) : values[i] - pivots[i];
        firsts[i] += term;
        seconds[i] += term * (kBackward ? norms[i].standardised(values[i]) : term);
      }
    }
  }
  firsts = fold_block_rows(firsts, Add{});
  seconds = fold_block_rows(seconds, Add{});
  if (threadIdx.y != 0 || channel >= task.channels) return;
  float* partials = call.partials + int64_t{blockIdx.x} * 2 * task.channels + channel;
  store_floats(partials, firsts);
  store_floats(partials + task.channels, seconds);
  if (!kBackward && blockIdx.x == 0) store_floats(call.pivots + channel, pivots);
}

template <class T, int kWidth, bool kBackward>
__global__ void write_rows(NormCall call) {
  // A block's channels are worked out once each, and shared.
  __shared__ float shared[6][32 * kWidth];
  const TrainingNorm& task = call.task;
  const int block_channels = blockDim.x * kWidth;
  for (int own = threadIdx.y * blockDim.x + threadIdx.x; own < block_channels;
       own += blockDim.x * blockDim.y) {
    const int channel = blockIdx.y * block_channels + own;
    if (channel >= task.channels) break;
    const ChannelNorm norm = kBackward
                                 ? ChannelNorm::stored(call.statistics, task.channels, channel)
                                 : measure_channel(call, channel, blockIdx.x == 0, read_value, write_value);
    int row = 0;
    for (const float value :
         {norm.mean, norm.inverse_deviation, norm.scale, norm.offset, call.sums[channel] / task.rows,
          call.sums[task.channels + channel] / task.rows}) {
      shared[row++][own] = value;
    }
  }
  __syncthreads();
  const int channel = grid_channel<kWidth>(), own = threadIdx.x * kWidth;
  if (channel >= task.channels) return;
  ChannelNorm norms[kWidth];
  Floats<kWidth> first_means, second_means;
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
    norms[i] = ChannelNorm::stored(shared[0], 32 * kWidth, own + i);
    first_means[i] = shared[4][own + i];
    second_means[i] = shared[5][own + i];
  }
#pragma unroll 4
  for (int row = grid_row(); row < task.rows; row += gridDim.x * blockDim.y) {
    auto values = load_row<T, kWidth>(call, call.features, row, channel);
    const auto gradients = kBackward ? load_row<T, kWidth>(call, call.grad_output, row, channel) : values;
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      const ChannelNorm& norm = norms[i];
      values[i] = kBackward ? norm.gradient_of(values[i], norm.passed(gradients[i], values[i], task.relu),
                                               first_means[i], second_means[i])
                            : norm.output(values[i], task.relu);
    }
    store_floats(static_cast<T*>(call.result) + int64_t{row} * task.channels + channel, values);
  }
}

}  // namespace

void norm_on_gpu(const NormCall& call, cudaStream_t stream) {
  const TrainingNorm& task = call.task;
  with_trainable_storage(task.dtype, [&](auto type) {
    using T = decltype(type);
    with_width<T>(task.channels, [&](auto width) {
      constexpr int kWidth = decltype(width)::value;
      const Grid rows = row_grid(task.rows, task.channels / kWidth, kThreadRows);
      Grid parts = rows;
      parts.blocks.x = std::min<int>(rows.blocks.x, norm_parts(task.rows));
      launch(call.is_backward ? sum_terms<T, kWidth, true> : sum_terms<T, kWidth, false>, parts, stream,
             call);
      sum_partials(call.partials, parts.blocks.x, 2 * task.channels, call.sums, stream);
      launch(call.is_backward ? write_rows<T, kWidth, true> : write_rows<T, kWidth, false>, rows, stream,
             call);
    });
  });
}

}  // namespace latticebench::kernels
