#pragma once

#include "kernels/conv/pairs/operands.hpp"

// Fetch-on-demand: a warp fetches its pairs' source rows into registers, multiplies them by one tap's weights
// and adds the products to fp32 sums in global memory. Nothing is staged. bf16 and tf32 need sm_80.
namespace latticebench::kernels {

// Pairs by output channels, per warp.
enum class FetchTile { p32c32, p32c64, p64c64 };

struct Fetch {
  Dtype dtype = Dtype::fp16;
  DirectedPairs pairs;
  const void* source = nullptr;   // [rows, aligned_pitch(source_channels)]
  const void* weights = nullptr;  // in fetch_weight_layout
  float* sums = nullptr;          // [target_rows, target_channels]; both functions clear it first
  int source_channels = 0;
  int target_rows = 0;
  int target_channels = 0;
  FetchTile tile = FetchTile::p32c32;
};

WeightLayout fetch_weight_layout(Dtype dtype, int source_channels, int target_channels);

// One launch for all taps. The order of a row's additions varies.
void fetch_fused(const Fetch& fetch, cudaStream_t stream);
// One launch per tap, in which each row is added to once at most: deterministic.
void fetch_per_tap(const Fetch& fetch, cudaStream_t stream);

}  // namespace latticebench::kernels
