#pragma once

#include "kernels/common/launch.cuh"

// Reductions over a whole warp: one instruction from sm_80 on.
namespace latticebench::kernels {

__device__ __forceinline__ int lane_id() { return threadIdx.x % 32; }

// A value that the warp agrees on. The shuffle tells the compiler so, and keeps it from computing the value
// again.
template <class T>
__device__ __forceinline__ T warp_uniform(T value) {
  return __shfl_sync(kFullWarp, value, 0);
}

__device__ __forceinline__ int warp_id() { return warp_uniform(threadIdx.x / 32); }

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

__device__ __forceinline__ unsigned warp_or(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_or_sync(kFullWarp, value);
#else
  return fold_lanes(value, 32, [](unsigned a, unsigned b) { return a | b; });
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

// The sum of __popc(arrange(word)) over eight words, for an `arrange` that only moves bits. Adding the words
// column by column first halves its calls and the population counts.
template <class Arrange>
__device__ __forceinline__ unsigned count_bits(const uint32_t (&words)[8], Arrange arrange) {
  const auto carry = [](uint32_t a, uint32_t b, uint32_t c) { return (a & b) | (c & (a ^ b)); };
  const uint32_t first = words[0] ^ words[1] ^ words[2], first_twos = carry(words[0], words[1], words[2]);
  const uint32_t second = words[3] ^ words[4] ^ words[5], second_twos = carry(words[3], words[4], words[5]);
  const uint32_t ones = first ^ second ^ words[6], third_twos = carry(first, second, words[6]);
  const uint32_t twos = first_twos ^ second_twos ^ third_twos,
                 fours = carry(first_twos, second_twos, third_twos);
  return __popc(arrange(words[7])) + __popc(arrange(ones)) + 2 * __popc(arrange(twos)) +
         4 * __popc(arrange(fours));
}

}  // namespace latticebench::kernels
