#pragma once

#include "kernels/conv/wgrad/panels.cuh"
#include "kernels/conv/wgrad/worker.cuh"

// A block's sums, as the warpgroups that multiply panels hold them.
namespace latticebench::kernels {

// Input by output channels.
template <int kTileIn, int kTileOut>
struct PanelTile {
  static constexpr int kIn = kTileIn, kOut = kTileOut;
  // Two narrow pairs lie side by side in a row, and their sums in the two squares on the diagonal.
  static constexpr int kRowPairs = kIn < kPanelChannels ? 2 : 1;
  static constexpr int kRowLanes = 8 / kRowPairs;  // that copy one pair
  static constexpr int kStepPairs = kPanelRows * kRowPairs;
  static constexpr int kInPanels = kIn * kRowPairs / kPanelChannels;
  static constexpr int kOutPanels = ceil_div(kOut * kRowPairs, kPanelChannels);
  static constexpr int kMultipliers = kInPanels > 1 ? 2 : 1;  // warpgroups, which share out the input panels
  static constexpr int kSums = kOut * kRowPairs / 2;          // of a thread, for each of its input panels
};

// Adds the lower right square, which warps 2 and 3 hold, to the upper left.
__device__ __forceinline__ void fold_diagonal(float (&sums)[32], int warp) {
  __shared__ float lower[16][64];
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    if (warp >= 2) lower[i][threadIdx.x % 64] = sums[16 + i];
  }
  asm volatile("bar.sync 1, %0;" ::"n"(kWarpgroup) : "memory");
#pragma unroll
  for (int i = 0; i < 16; ++i) sums[i] += lower[i][threadIdx.x % 64];
}

template <class Tile, int kPanels>
__device__ __forceinline__ void store_tile(const WgradArguments& arguments, const WgradBlock& block,
                                           float (&sums)[kPanels][Tile::kSums], int warp) {
  if constexpr (Tile::kRowPairs == 2) {
    fold_diagonal(sums[0], warp);
    if (warp >= 2) return;
  }
  float* const target = block.sums(arguments);
#pragma unroll
  for (int panel = 0; panel < kPanels; ++panel) {
    const int first_in = block.first_in + (warp / 4 * kPanels + panel) * kPanelChannels + warp % 4 * 16;
#pragma unroll
    for (int out = 0; out < Tile::kOut; out += 16) {
      store_square(arguments, target, first_in, block.first_out + out, &sums[panel][out / 2],
                   &sums[panel][out / 2 + 4]);
    }
  }
}

}  // namespace latticebench::kernels
