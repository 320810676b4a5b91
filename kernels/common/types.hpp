#pragma once

#ifndef LATTICEBENCH_CPU_ONLY
#include <cuda_runtime_api.h>
#endif

#include <cstddef>
#include <cstdint>
#include <latticebench/layer.hpp>
#include <stdexcept>
#include <string>

#include "kernels/common/arena.hpp"

// The GPU kernels need only the CUDA runtime. A .hpp file that a .cu file includes is C++17; .cuh files need
// nvcc. Launch functions only enqueue, on the caller's stream and memory, and accept zero rows.
namespace latticebench::kernels {

#ifdef LATTICEBENCH_CPU_ONLY

// NOLINTBEGIN(readability-identifier-naming): CUDA's names, for the map layouts that the CPU shares
using cudaStream_t = Stream;
struct int2 {
  int x, y;
};
struct double3 {
  double x, y, z;
};
// NOLINTEND(readability-identifier-naming)

#else

struct CudaError : std::runtime_error {
  CudaError(cudaError_t status, const char* action)
      : std::runtime_error(std::string(action) + ": " + cudaGetErrorString(status)), code(status) {}
  cudaError_t code;
};

inline void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) throw CudaError(status, action);
}

#endif

// Code for the GPU stands in a file that both builds compile only under `if constexpr (kHasCuda)`.
constexpr bool kHasCuda = kDefaultDevice == DeviceKind::cuda;

}  // namespace latticebench::kernels
