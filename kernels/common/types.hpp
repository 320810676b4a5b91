#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <latticebench/layer.hpp>
#include <stdexcept>
#include <string>

#include "kernels/common/arena.hpp"

// The GPU kernels need only the CUDA runtime. A .hpp file that a .cu file includes is C++17; .cuh files need
// nvcc. Launch functions only enqueue, on the caller's stream and memory, and accept zero rows.
namespace latticebench::kernels {

struct CudaError : std::runtime_error {
  CudaError(cudaError_t status, const char* action)
      : std::runtime_error(std::string(action) + ": " + cudaGetErrorString(status)), code(status) {}
  cudaError_t code;
};

inline void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) throw CudaError(status, action);
}

}  // namespace latticebench::kernels
