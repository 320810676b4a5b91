#pragma once

#include <cstdlib>
#include <latticebench/conv.hpp>
#include <memory>
#include <stdexcept>

// Memory that the host and the device both see, which keeps the example short.
inline std::shared_ptr<void> allocate([[maybe_unused]] latticebench::DeviceKind device, size_t bytes) {
#ifndef LATTICEBENCH_CPU_ONLY
  if (device == latticebench::DeviceKind::cuda) {
    void* memory = nullptr;
    const cudaError_t status = cudaMallocManaged(&memory, bytes + 1);
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
    return {memory, cudaFree};
  }
#endif
  return {std::malloc(bytes + 1), std::free};
}

inline void finish([[maybe_unused]] latticebench::DeviceKind device) {
#ifndef LATTICEBENCH_CPU_ONLY
  const cudaError_t status = device == latticebench::DeviceKind::cuda ? cudaDeviceSynchronize() : cudaSuccess;
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
#endif
}
