#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "kernels/common/types.hpp"

// Instructions that CUDA 12.0 lacks.
#define LB_CUDA_VERSION (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__)
#define LB_HAS_FP8_MMA (LB_CUDA_VERSION >= 1204)
#define LB_HAS_VECTOR_ATOMICS (LB_CUDA_VERSION >= 1201 && __CUDA_ARCH__ >= 900)

namespace latticebench::kernels {

// Stored as a float; a type of its own so that templates can choose the tensor-core instruction.
struct Tf32 {
  float value;
  __device__ explicit operator float() const { return value; }
};

template <class T>
struct ResultOf {
  using Type = T;
};
template <>
struct ResultOf<Tf32> {
  using Type = float;
};
template <>
struct ResultOf<__nv_fp8_e4m3> {
  using Type = __half;
};
// How a layer that reads T stores its output and bias.
template <class T>
using Result = typename ResultOf<T>::Type;

template <class T>
__device__ __forceinline__ float to_float(T value) {
  return static_cast<float>(value);
}

template <class T>
__device__ __forceinline__ T from_float(float value) {
  return T(value);
}
template <>
__device__ __forceinline__ Tf32 from_float<Tf32>(float value) {
  return {__uint_as_float((__float_as_uint(value) + 0x1000) & ~0x1FFFU)};
}

// Adjacent values that move in one load or store.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Pack {
  T values[kCount];
};

// Calls action(T{}) with the dtype's storage type, for kernels that treat tf32 as float.
template <class Action>
void with_storage(Dtype dtype, Action action) {
  switch (dtype) {
    case Dtype::fp16:
      return action(__half{});
    case Dtype::bf16:
      return action(__nv_bfloat16{});
    case Dtype::fp8:
      return action(__nv_fp8_e4m3{});
    default:
      return action(float{});
  }
}

}  // namespace latticebench::kernels
