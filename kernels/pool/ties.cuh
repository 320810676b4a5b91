#pragma once

#include "kernels/common/channels.cuh"

// The gradient of a maximum goes in equal shares to the inputs that equal it.
namespace latticebench::kernels {

// A NaN equals the maximum that it makes. `||` and `&&` would compile to branches, and double the time.
__device__ __forceinline__ bool is_tied(float value, float maximum) {
  return (value == maximum) | (isnan(value) & isnan(maximum));
}

template <int kWidth>
__device__ __forceinline__ void count_ties(Floats<kWidth>& counts, const Floats<kWidth>& values,
                                           const Floats<kWidth>& maxima) {
#pragma unroll
  for (int index = 0; index < kWidth; ++index)
    counts[index] += is_tied(values[index], maxima[index]) ? 1.0F : 0.0F;
}

template <int kWidth>
__device__ __forceinline__ Floats<kWidth> shared_among(Floats<kWidth> gradient,
                                                       const Floats<kWidth>& counts) {
#pragma unroll
  for (int index = 0; index < kWidth; ++index) {
    if (counts[index] > 1) gradient[index] /= counts[index];
  }
  return gradient;
}

template <int kWidth>
__device__ __forceinline__ Floats<kWidth> where_tied(Floats<kWidth> shares, const Floats<kWidth>& values,
                                                     const Floats<kWidth>& maxima) {
#pragma unroll
  for (int index = 0; index < kWidth; ++index)
    shares[index] = is_tied(values[index], maxima[index]) ? shares[index] : 0;
  return shares;
}

}  // namespace latticebench::kernels
