#pragma once

#include "kernels/common/scalar.cuh"
#include "kernels/parameters/transfer.hpp"

namespace latticebench::kernels {

__device__ __forceinline__ float read_value(const Parameter& parameter, int64_t index) {
  if (parameter.element == Element::f16) return to_float(static_cast<const __half*>(parameter.values)[index]);
  if (parameter.element == Element::bf16)
    return to_float(static_cast<const __nv_bfloat16*>(parameter.values)[index]);
  return static_cast<const float*>(parameter.values)[index];
}

__device__ __forceinline__ void write_value(void* values, Element element, int64_t index, float value) {
  if (element == Element::f16) {
    static_cast<__half*>(values)[index] = from_float<__half>(value);
  } else if (element == Element::bf16) {
    static_cast<__nv_bfloat16*>(values)[index] = from_float<__nv_bfloat16>(value);
  } else {
    static_cast<float*>(values)[index] = value;
  }
}

}  // namespace latticebench::kernels
