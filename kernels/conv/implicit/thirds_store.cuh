#pragma once

#include "kernels/common/thirds.cuh"
#include "kernels/conv/implicit/tile.cuh"

// How the fp32 kernels end a tile.
namespace latticebench::kernels {

// Four channels of the row at `place` in a tile, by plain multiplies.
__device__ __forceinline__ Floats<4> plain_sums(const GemmArguments& gemm, int tile, int place, int channel) {
  const Schedule& schedule = gemm.schedule;
  const int depth = gemm.row_bytes / sizeof(float);
  Floats<4> sums{};
#pragma unroll 1
  for (int step = 0; step < schedule.lengths[tile].y; ++step) {
    const int64_t at = int64_t{tile} * schedule.max_steps + step;
    const int source = schedule.sources[at * schedule.tile_rows + place];
    if (source < 0) continue;
    const float* const row = reinterpret_cast<const float*>(gemm.features) + int64_t{source} * depth;
    const float* weights =
        gemm.plain_weights + int64_t{step_tap(schedule.steps[at])} * depth * gemm.target.channels + channel;
#pragma unroll 1
    for (int summed = 0; summed < depth; ++summed, weights += gemm.target.channels) {
      const Floats<4> factors = load_floats<4>(weights);
#pragma unroll
      for (int i = 0; i < 4; ++i) sums[i] = fmaf(row[summed], factors[i], sums[i]);
      // A diverged model has NaNs everywhere, and should not crawl as well.
      if (isnan(sums[0]) && isnan(sums[1]) && isnan(sums[2]) && isnan(sums[3])) return sums;
    }
  }
  return sums;
}

// As store_sums. `places` are those of the lane's two rows in the tile.
template <int kSums>
__device__ __forceinline__ void store_lifted_sums(const GemmArguments& gemm, float (&sums)[kSums], int2 rows,
                                                  int tile, int2 places, int first_channel) {
  const SumTarget& target = gemm.target;
  if (lower_sums(sums)) return store_sums<float>(target, sums, rows, first_channel);
  const int end = min(first_channel + 2 * kSums, target.channels);
#pragma unroll 1
  for (int half = 0; half < 2; ++half) {
    const int row = half == 0 ? rows.x : rows.y;
#pragma unroll 1
    for (int channel = first_channel + lane_id() % 4 * 4; row >= 0 && channel < end; channel += 16) {
      finish_pack(plain_sums(gemm, tile, half == 0 ? places.x : places.y, channel), target.epilogue,
                  static_cast<float*>(target.values), int64_t{row} * target.channels + channel, channel);
    }
  }
}

}  // namespace latticebench::kernels
