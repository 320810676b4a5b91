#pragma once

#include "kernels/common/channels.cuh"

// fp32 on tensor cores. A value is the exact sum of three bf16 values, its thirds, and of the nine products
// of two values' thirds, the three smallest together stay under one fp32 rounding and are left out.
//
// Tensor cores truncate, so a few terms are summed there, the small products first, and then added outside.
//
// Both factors are first multiplied by 2^16, which lifts the last bit of the least subnormal into bf16's
// range. What that or the input makes infinite gives a sum that is not finite, and a kernel must do every
// such sum again with plain multiplies.
namespace latticebench::kernels {

constexpr int kThirds = 3;
constexpr int kThirdProducts = 6;

// Which thirds a product multiplies, from the smallest product to the largest.
__host__ __device__ constexpr int left_third(int product) { return product < 3 ? product : product == 3; }
__host__ __device__ constexpr int right_third(int product) {
  return product < 3 ? 2 - product : product == 4;
}

// Each word holds a third of two values, the largest first.
struct PairThirds {
  uint32_t values[kThirds];
};

__device__ __forceinline__ PairThirds thirds_of(float low, float high) {
  constexpr float kLift = 0x1p16F;
  low *= kLift;
  high *= kLift;
  PairThirds thirds;
#pragma unroll
  for (uint32_t& word : thirds.values) {
    word = same_bits<uint32_t>(__floats2bfloat162_rn(low, high));
    low -= __uint_as_float(word << 16);
    high -= __uint_as_float(word & 0xFFFF0000U);
  }
  return thirds;
}

__device__ __forceinline__ void thirds_of(float4 values, uint2 (&thirds)[kThirds]) {
  const auto first = thirds_of(values.x, values.y), second = thirds_of(values.z, values.w);
#pragma unroll
  for (int third = 0; third < kThirds; ++third) thirds[third] = {first.values[third], second.values[third]};
}

// The left operands of mma(), from four values of a lane's upper fragment row and four of its lower.
__device__ __forceinline__ void fragments_of(uint4 upper, uint4 lower, uint4 (&fragments)[kThirds]) {
  uint2 high[kThirds], low[kThirds];
  thirds_of(same_bits<float4>(upper), high);
  thirds_of(same_bits<float4>(lower), low);
#pragma unroll
  for (int third = 0; third < kThirds; ++third)
    fragments[third] = {high[third].x, low[third].x, high[third].y, low[third].y};
}

// Undoes both factors' lift, and tells whether all the sums are finite.
template <int kSums>
__device__ __forceinline__ bool lower_sums(float (&sums)[kSums]) {
  float zero = 0;
#pragma unroll
  for (float& sum : sums) {
    sum *= 0x1p-32F;
    zero = fmaf(sum, 0, zero);
  }
  return zero == 0;
}

}  // namespace latticebench::kernels
