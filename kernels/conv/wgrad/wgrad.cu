#include "kernels/conv/wgrad/wgrad.hpp"

#include <algorithm>

#include "kernels/common/channels.cuh"
#include "kernels/conv/pairs/operands.hpp"
#include "kernels/conv/wgrad/worker.cuh"

namespace latticebench::kernels {
namespace {

// Threads in y share the tap's partial sums of one band.
__device__ __forceinline__ void add_band(Floats<4>& sums, const WgradArguments& arguments, int first_worker,
                                         int workers, int item) {
  constexpr int kLoadsInFlight = 4;
  const int width = arguments.wgrad.edges.bundles.width;
  const int64_t worker_size = width * arguments.partial_size();
  const float* const partials =
      arguments.partials + first_worker * worker_size + blockIdx.x % width * arguments.partial_size() + item;
#pragma unroll 1
  for (int first = threadIdx.y; first < workers; first += kLoadsInFlight * blockDim.y) {
    float4 terms[kLoadsInFlight] = {};
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const int part = first + i * blockDim.y;
      if (part < workers) terms[i] = *reinterpret_cast<const float4*>(partials + part * worker_size);
    }
#pragma unroll
    for (const float4& term : terms)
      sums = {sums[0] + term.x, sums[1] + term.y, sums[2] + term.z, sums[3] + term.w};
  }
}

__device__ __forceinline__ void store_sums(const WgradArguments& arguments, int item, const Floats<4>& sums) {
  const Wgrad& wgrad = arguments.wgrad;
  float* const tap = arguments.grad_weights + int64_t{blockIdx.x} * wgrad.channels_in * wgrad.channels_out;
  if (arguments.pitch_out == wgrad.channels_out) return store_floats(tap + item, sums);
  const int out = item % arguments.pitch_out;
  float* const target = tap + item / arguments.pitch_out * wgrad.channels_out + out;
#pragma unroll
  for (int index = 0; index < 4; ++index) {
    if (out + index < wgrad.channels_out) target[index] = sums[index];
  }
}

// A thread owns four output channels of the tap blockIdx.x.
__global__ void __launch_bounds__(kRowBlockThreads)
    add_partials(const __grid_constant__ WgradArguments arguments) {
  const TapEdges& edges = arguments.wgrad.edges;
  const TapShare* const shares = arguments.division.taps + blockIdx.x / edges.bundles.width;
  // Through one thread, since thousands of requests for one line of L2 would queue.
  __shared__ int2 first_band;
  if (threadIdx.x == 0 && threadIdx.y == 0)
    first_band = {settled(shares->first_worker), settled(shares->workers)};
  __syncthreads();
  const auto [first_worker, workers] = first_band;
  await_previous_kernel();
  if (arguments.writes_result(workers)) return;
#pragma unroll 1
  for (int first = 4 * blockIdx.y * blockDim.x; first < arguments.partial_size();
       first += 4 * gridDim.y * blockDim.x) {
    const int item = first + 4 * threadIdx.x;
    const bool exists = item < arguments.partial_size();
    Floats<4> sums{};
    if (exists) add_band(sums, arguments, first_worker, workers, item);
#pragma unroll 1
    for (int band = 1; exists && band < arguments.division.bands; ++band) {
      const TapShare share = shares[int64_t{band} * edges.lists.taps];
      add_band(sums, arguments, share.first_worker, share.workers, item);
    }
    sums = fold_block_rows(sums, Add{});
    if (threadIdx.y == 0 && exists) store_sums(arguments, item, sums);
  }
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
  // A narrow layer leaves threads to spare, and its centre tap has many more parts than the average.
  const bool is_narrow = int64_t{wgrad.channels_in} * arguments.pitch_out <= kRowBlockThreads;
  const int sharers = parts_per_tap >= 16 || is_narrow ? 16 : parts_per_tap >= 6 ? 4 : 1;
  Grid sums = grid_for(int64_t{wgrad.channels_in} * arguments.pitch_out / 4, kRowBlockThreads / sharers);
  // The widest layers have one worker to a tap, and their blocks here only find that out.
  constexpr unsigned kMostTapBlocks = 128;
  // Neighbouring blocks land on one multiprocessor, so they take different taps, and not all the busiest.
  sums.blocks = dim3(wgrad.edges.taps(), std::min(sums.blocks.x, kMostTapBlocks));
  sums.threads.y = sharers;
  launch_early(add_partials, sums, stream, arguments);
}

}  // namespace latticebench::kernels
