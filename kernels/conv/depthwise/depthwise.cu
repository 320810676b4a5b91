#include <algorithm>

#include "kernels/common/barrier.cuh"
#include "kernels/conv/depthwise/depthwise.hpp"
#include "kernels/conv/depthwise/products.cuh"
#include "kernels/conv/epilogue.cuh"
#include "kernels/pool/walk.cuh"

namespace latticebench::kernels {
namespace {

template <class T, int kWidth>
struct DepthwiseSum {
  struct Loaded {
    Stored<T, kWidth> input;
    int tap;
  };

  __device__ DepthwiseSum(const DepthwiseConv& conv, int row, int channel)
      : conv(conv),
        inputs(conv.input, conv.channels, channel),
        weights(conv.weights, conv.channels, channel),
        row(row),
        channel(channel) {}

  __device__ Loaded load(int source, int tap) const { return {load_stored<kWidth>(inputs.at(source)), tap}; }
  // The weights stay in L1, so loading them late costs little and saves registers.
  __device__ void add(const Loaded& loaded) {
    add_products(sums, widen(loaded.input), load_floats<kWidth>(weights.at(loaded.tap)));
  }
  __device__ void finish(int /*edges*/) const {
    finish_pack(sums, conv.epilogue, static_cast<Result<T>*>(conv.output),
                int64_t{row} * conv.channels + channel, channel);
  }

  const DepthwiseConv& conv;
  Column<const T> inputs;
  Column<const T> weights;
  int row;
  int channel;
  Floats<kWidth> sums{};
};

constexpr int kTapsPerThread = 7;  // as many sums as leave room for two blocks on a multiprocessor

int wgrad_parts(const Table& gather) {
  constexpr int kWantedBlocks = 1024;
  return std::min(ceil_div(gather.rows, 128), ceil_div(kWantedBlocks, ceil_div(gather.taps, kTapsPerThread)));
}

// A block sums a few taps over a run of rows. Blocks of one run are adjacent, so they share it in L2.
template <class T, int kWidth>
__global__ void __launch_bounds__(kRowBlockThreads, 2)
    depthwise_wgrad_kernel(Table gather, const T* features, OutputGradient gradient, int part_rows,
                           float* partials) {
  const int tap_groups = ceil_div(gather.taps, int{kTapsPerThread});
  const int part = blockIdx.x / tap_groups;
  const int first_tap = blockIdx.x % tap_groups * kTapsPerThread;
  const int taps = gather.taps - first_tap;
  const int channel = grid_channel<kWidth>();
  const int end = channel < gradient.channels ? min(gather.rows, (part + 1) * part_rows) : 0;
  const Column<const T> inputs(features, gradient.channels, channel);
  const Column<const int32_t> entries(gather.entries + int64_t{first_tap} * gather.rows, gather.rows, 0);

  int sources[kTapsPerThread];
  const auto fetch_sources = [&](int row) {
#pragma unroll
    for (int tap = 0; tap < kTapsPerThread; ++tap) {
      sources[tap] = tap < taps && row < end ? __ldg(entries.at(tap) + row) : -1;
    }
  };
  // The sums leave room for too few threads to hide the memory's latency, so each thread also scouts one tap
  // some turns ahead: first its entry, then the row that this names.
  const int32_t* const scouted_entries = entries.at(threadIdx.x % min(taps, int{kTapsPerThread}));
  int scouted = -1;
  const auto scout = [&](int row) {
    const int near = row + 3 * blockDim.y;
    const int far = row + 6 * blockDim.y;
    if (scouted >= 0) prefetch_to_l2(inputs.at(scouted));
    scouted = near < end ? __ldg(scouted_entries + near) : -1;
    if (far >= end) return;
    prefetch_to_l2(scouted_entries + far);
    prefetch_to_l2(Column<const T>(gradient.values, gradient.channels, channel).at(far));
  };
  Floats<kWidth> sums[kTapsPerThread] = {};
  int row = part * part_rows + threadIdx.y;
  fetch_sources(row);
#pragma unroll 1
  for (; row < end; row += blockDim.y) {
    Stored<T, kWidth> loaded[kTapsPerThread];
    unsigned present = 0;
#pragma unroll
    for (int tap = 0; tap < kTapsPerThread; ++tap) {
      if (sources[tap] >= 0) {
        loaded[tap] = load_stored<kWidth>(inputs.at(sources[tap]));
        present |= 1U << tap;
      }
    }
    fetch_sources(row + blockDim.y);
    scout(row);
    const auto own = masked_gradient<T, kWidth>(gradient, int64_t{row} * gradient.channels + channel);
#pragma unroll
    for (int tap = 0; tap < kTapsPerThread; ++tap) {
      if ((present >> tap & 1) != 0) add_products(sums[tap], widen(loaded[tap]), own);
    }
  }

#pragma unroll
  for (int tap = 0; tap < kTapsPerThread; ++tap) {
    const auto total = fold_block_rows(sums[tap], Add{});
    if (threadIdx.y == 0 && tap < taps && channel < gradient.channels) {
      store_floats(partials + (int64_t{part} * gather.taps + first_tap + tap) * gradient.channels + channel,
                   total);
    }
  }
}

}  // namespace

void depthwise_conv(Dtype dtype, const Table& table, const DepthwiseConv& conv, Walk walk,
                    cudaStream_t stream) {
  with_storage(dtype, [&](auto type) { walk_rows<DepthwiseSum, decltype(type)>(table, conv, walk, stream); });
}

size_t depthwise_wgrad_workspace(const Table& gather, int channels) {
  return sizeof(float) * wgrad_parts(gather) * gather.taps * channels;
}

void depthwise_wgrad(Dtype dtype, const Table& gather, const void* features, const OutputGradient& gradient,
                     float* grad_weights, void* workspace, cudaStream_t stream) {
  const int parts = wgrad_parts(gather);
  auto* partials = static_cast<float*>(workspace);
  with_trainable_storage(dtype, [&](auto type) {
    using T = decltype(type);
    with_width<T>(gradient.channels, [&](auto width) {
      Grid grid = row_grid(gather.rows, gradient.channels / width);
      grid.blocks.x = parts * ceil_div(gather.taps, kTapsPerThread);
      launch(depthwise_wgrad_kernel<T, decltype(width)::value>, grid, stream, gather,
             static_cast<const T*>(features), gradient, ceil_div(gather.rows, std::max(parts, 1)), partials);
    });
  });
  sum_partials(partials, parts, int64_t{gather.taps} * gradient.channels, grad_weights, stream);
}

}  // namespace latticebench::kernels
