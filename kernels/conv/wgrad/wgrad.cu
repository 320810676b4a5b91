#include "kernels/conv/wgrad/wgrad.hpp"

#include <algorithm>

#include "kernels/common/channels.cuh"
#include "kernels/conv/pairs/operands.hpp"
#include "kernels/conv/wgrad/worker.cuh"

namespace latticebench::kernels {
namespace {

// A thread owns four output channels of the tap blockIdx.y; threads in y share its partial sums.
__device__ __forceinline__ void add_item(const WgradArguments& arguments, int item) {
  const Wgrad& wgrad = arguments.wgrad;
  const int tap = blockIdx.y;
  const bool exists = item < arguments.partial_size();
  const int width = wgrad.edges.bundles.width;
  const int64_t worker_size = width * arguments.partial_size();
  Floats<4> sums{};
  for (int band = 0; band < arguments.division.bands; ++band) {
    const TapShare share = arguments.division.taps[int64_t{band} * wgrad.edges.lists.taps + tap / width];
    const float* const partials =
        arguments.partials + share.first_worker * worker_size + tap % width * arguments.partial_size() + item;
    constexpr int kLoadsInFlight = 8;
    for (int first = threadIdx.y; exists && first < share.workers; first += kLoadsInFlight * blockDim.y) {
      float4 terms[kLoadsInFlight] = {};
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i) {
        const int part = first + i * blockDim.y;
        if (part < share.workers) terms[i] = *reinterpret_cast<const float4*>(partials + part * worker_size);
      }
#pragma unroll
      for (const float4& term : terms)
        sums = {sums[0] + term.x, sums[1] + term.y, sums[2] + term.z, sums[3] + term.w};
    }
  }
  sums = fold_block_rows(sums, Add{});
  if (threadIdx.y != 0 || !exists) return;
  const int in = item / arguments.pitch_out;
  const int out = item % arguments.pitch_out;
  float* const target =
      arguments.grad_weights + (int64_t{tap} * wgrad.channels_in + in) * wgrad.channels_out + out;
  if (wgrad.channels_out % 4 == 0 && out < wgrad.channels_out) return store_floats(target, sums);
#pragma unroll
  for (int index = 0; index < 4; ++index) {
    if (out + index < wgrad.channels_out) target[index] = sums[index];
  }
}

__global__ void __launch_bounds__(kRowBlockThreads)
    add_partials(const __grid_constant__ WgradArguments arguments) {
  await_previous_kernel();
  const TapShare share = arguments.division.taps[blockIdx.y / arguments.wgrad.edges.bundles.width];
  if (arguments.writes_result(share.workers)) return;
  for (int first = 4 * blockIdx.x * blockDim.x; first < arguments.partial_size();
       first += 4 * gridDim.x * blockDim.x)
    add_item(arguments, first + 4 * threadIdx.x);
}

WgradKernel kernel_of(const Wgrad& wgrad) {
  constexpr decltype(&portable_wgrad_kernel) kByEngine[] = {portable_wgrad_kernel, wgmma_wgrad_kernel,
                                                            bundled_wgrad_kernel};
  const WgradKernel kernel = kByEngine[static_cast<int>(wgrad.tile.engine)](wgrad.dtype, wgrad.tile);
  if (kernel.function == nullptr)
    throw std::invalid_argument("the weight gradient has no kernel for this tile");
  return kernel;
}

}  // namespace

int wgrad_band_workers(const Wgrad& wgrad, int waves) {
  const PairLists& lists = wgrad.edges.lists;
  const int64_t useful = int64_t{lists.capacity} * wgrad.edges.item_pairs() / kLeastSharePairs + lists.taps;
  const WgradKernel kernel = kernel_of(wgrad);
  const int blocks =
      resident_blocks(reinterpret_cast<const void*>(kernel.function), kernel.threads, kernel.shared_bytes);
  const int filling = waves * blocks / wgrad.channel_tiles();
  return std::max(static_cast<int>(std::min<int64_t>({filling, useful, UINT16_MAX})), lists.taps);
}

size_t wgrad_workspace(const Wgrad& wgrad, const Division& division) {
  return sizeof(float) * division.worker_count() * wgrad.edges.bundles.width * wgrad.channels_in *
         aligned_pitch(wgrad.dtype, wgrad.channels_out);
}

void weight_gradient(const Wgrad& wgrad, const Division& division, const void* features, const void* gradient,
                     float* grad_weights, void* workspace, cudaStream_t stream) {
  const WgradArguments arguments{wgrad,
                                 division,
                                 features,
                                 gradient,
                                 grad_weights,
                                 static_cast<float*>(workspace),
                                 aligned_pitch(wgrad.dtype, wgrad.channels_in),
                                 aligned_pitch(wgrad.dtype, wgrad.channels_out)};
  const WgradKernel kernel = kernel_of(wgrad);
  const Grid products{dim3(division.worker_count() * wgrad.channel_tiles()), dim3(kernel.threads),
                      kernel.shared_bytes};
  launch_early(kernel.function, products, stream, arguments);

  const int parts_per_tap = division.band_workers / wgrad.edges.lists.taps;
  const int sharers = parts_per_tap >= 16 ? 16 : parts_per_tap >= 6 ? 4 : 1;
  Grid sums = grid_for(int64_t{wgrad.channels_in} * arguments.pitch_out / 4, kRowBlockThreads / sharers);
  // The widest layers have one worker to a tap, and their blocks here only find that out.
  constexpr unsigned kMostTapBlocks = 128;
  sums.blocks.x = std::min(sums.blocks.x, kMostTapBlocks);
  sums.blocks.y = wgrad.edges.taps();
  sums.threads.y = sharers;
  launch_early(add_partials, sums, stream, arguments);
}

}  // namespace latticebench::kernels
