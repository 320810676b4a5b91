#pragma once

#include "kernels/common/channels.cuh"

namespace latticebench::kernels {

template <int kWidth>
__device__ __forceinline__ void add_products(Floats<kWidth>& sums, const Floats<kWidth>& left,
                                             const Floats<kWidth>& right) {
#pragma unroll
  for (int index = 0; index < kWidth; ++index) sums[index] = fmaf(left[index], right[index], sums[index]);
}

}  // namespace latticebench::kernels
