#pragma once

#include "kernels/common/warp.cuh"
#include "kernels/conv/wgrad/wgrad.hpp"

// What a block of any engine reads and writes.
namespace latticebench::kernels {

struct WgradArguments {
  Wgrad wgrad;
  Division division;
  const void* features;
  const void* gradient;
  float* grad_weights;
  float* partials;  // [workers, taps of a bundle, channels_in, pitch_out]
  int pitch_in;
  int pitch_out;

  __device__ int64_t partial_size() const { return int64_t{wgrad.channels_in} * pitch_out; }

  // A tap's only worker has nothing to be added to.
  __device__ bool writes_result(int tap_workers) const {
    return tap_workers == 1 && division.bands == 1 && pitch_out == wgrad.channels_out;
  }
};

struct WgradKernel {
  void (*function)(WgradArguments);
  int threads;
  size_t shared_bytes;
};

WgradKernel portable_wgrad_kernel(Dtype dtype, const WgradTile& tile);
WgradKernel bundled_wgrad_kernel(Dtype dtype, const WgradTile& tile);
WgradKernel wgmma_wgrad_kernel(Dtype dtype, const WgradTile& tile);
WgradKernel thirds_wgrad_kernel(const WgradTile& tile);

// Blocks that read the same rows are neighbours.
struct WgradBlock {
  int worker;
  int first_in;
  int first_out;
  WorkerShare share;

  __device__ WgradBlock(const WgradArguments& arguments, int tile_in, int tile_out) {
    const int across = ceil_div(arguments.wgrad.channels_out, tile_out);
    const int tiles = across * ceil_div(arguments.wgrad.channels_in, tile_in);
    const int index = static_cast<int>(blockIdx.x);
    worker = index / tiles;
    first_in = index % tiles / across * tile_in;
    first_out = index % across * tile_out;
    await_previous_kernel();
    share = arguments.division.workers[worker];
  }

  __device__ int steps(int step_pairs) const {
    return ceil_div<int>(ceil_div(share.pairs, step_pairs) - share.turn, share.turns);
  }

  // The item of the pair at a position in the tap; x is -1 past its end.
  __device__ __forceinline__ int2 item_at(const TapEdges& edges, int position) const {
    static_assert(kGroupRows == 1 << 6);
    const int2* const items = edges.lists.pairs + share.first_item;
    int2 item{-1, -1};
    if (position < share.pairs) item = items[position >> (edges.sources != nullptr ? 6 : 0)];
    return item;
  }

  // That pair's (input, output) rows. Where there are none, x is -1.
  __device__ __forceinline__ static int2 rows_of(const TapEdges& edges, int2 item, int position) {
    if (edges.sources == nullptr || item.x < 0) return item;
    const int row = position & (kGroupRows - 1);
    return {edges.sources[int64_t{item.x} * kGroupRows + row], edges.targets[item.y * kGroupRows + row]};
  }

  // The rows at `first`, `first + stride` and so on.
  template <int kCount>
  __device__ __forceinline__ void read_rows(const TapEdges& edges, int first, int stride,
                                            int2 (&rows)[kCount]) const {
#pragma unroll
    for (int i = 0; i < kCount; ++i) rows[i] = item_at(edges, first + i * stride);
    if (edges.sources == nullptr) return;
#pragma unroll
    for (int i = 0; i < kCount; ++i) rows[i] = rows_of(edges, rows[i], first + i * stride);
  }

  // Where the sums of the worker's tap go, or those of a later member of its bundle.
  __device__ float* sums(const WgradArguments& arguments, int member = 0) const {
    const bool is_result = arguments.writes_result(share.turns);
    const int matrix = (is_result ? share.tap : worker) * arguments.wgrad.edges.bundles.width + member;
    return (is_result ? arguments.grad_weights : arguments.partials) + matrix * arguments.partial_size();
  }
};

// Stores a warp's 16 x 16 sums, two of mma()'s fragments side by side. Neighbouring lanes trade halves, so
// that each has 16 bytes of a row.
__device__ __forceinline__ void store_square(const WgradArguments& arguments, float* sums, int first_in,
                                             int first_out, const float* left, const float* right) {
  const int lane = lane_id();
  const bool odd = lane % 2 != 0;
  const int out = first_out + lane % 2 * 8 + lane % 4 / 2 * 4;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const float2 mine_left{left[2 * half], left[2 * half + 1]};
    const float2 mine_right{right[2 * half], right[2 * half + 1]};
    const float2 got{__shfl_xor_sync(kFullWarp, odd ? mine_left.x : mine_right.x, 1),
                     __shfl_xor_sync(kFullWarp, odd ? mine_left.y : mine_right.y, 1)};
    const int in = first_in + 8 * half + lane / 4;
    if (in < arguments.wgrad.channels_in && out < arguments.pitch_out) {
      *reinterpret_cast<float4*>(sums + in * arguments.pitch_out + out) =
          odd ? float4{got.x, got.y, mine_right.x, mine_right.y}
              : float4{mine_left.x, mine_left.y, got.x, got.y};
    }
  }
}

}  // namespace latticebench::kernels
