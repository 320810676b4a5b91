#pragma once

#include "kernels/common/launch.cuh"

// Reductions over a whole warp: one instruction from sm_80 on.
namespace lb::kernels {

__device__ __forceinline__ int lane_id() { return threadIdx.x % 32; }

// Through a shuffle, so that the compiler knows that the warp agrees on it.
__device__ __forceinline__ int warp_id() { return __shfl_sync(kFullWarp, threadIdx.x / 32, 0); }

template <class Fold>
__device__ __forceinline__ unsigned fold_lanes(unsigned value, int lanes, Fold fold) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    value = fold(value, __shfl_xor_sync(kFullWarp, value, distance));
  }
  return value;
}

__device__ __forceinline__ unsigned warp_sum(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(kFullWarp, value);
#else
  return fold_lanes(value, 32, [](unsigned a, unsigned b) { return a + b; });
#endif
}

__device__ __forceinline__ unsigned warp_min(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(kFullWarp, value);
#else
  return fold_lanes(value, 32, [](unsigned a, unsigned b) { return min(a, b); });
#endif
}

// The sum over the lanes below this one.
__device__ __forceinline__ unsigned warp_prefix(unsigned value) {
  unsigned sum = value;
  for (int distance = 1; distance < 32; distance *= 2) {
    const unsigned below = __shfl_up_sync(kFullWarp, sum, distance);
    if (lane_id() >= distance) sum += below;
  }
  return sum - value;
}

// Lane i gets bit i of every lane's word: the transpose of a 32 x 32 bit matrix.
__device__ __forceinline__ unsigned transpose_bits(unsigned word) {
  unsigned low_half = 0x0000FFFFU;
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2, low_half ^= low_half << distance) {
    const unsigned other = __shfl_xor_sync(kFullWarp, word, distance);
    word = (lane_id() & distance) != 0 ? (word & ~low_half) | (other >> distance & low_half)
                                       : (word & low_half) | (other << distance & ~low_half);
  }
  return word;
}

}  // namespace lb::kernels
