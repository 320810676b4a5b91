#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>
#include <type_traits>

#include "core/error.hpp"

// Owners of the CUDA runtime's objects.
namespace lb::cuda {

struct CudaError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Leaves no error behind for later work to be blamed for.
inline void require(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(std::string(action) + ": out of memory");
  throw CudaError(std::string(action) + ": " + cudaGetErrorString(status));
}

template <auto kDestroy>
struct DestroyWith {
  template <class Handle>
  void operator()(Handle* handle) const {
    kDestroy(handle);
  }
};

template <class Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, DestroyWith<kDestroy>>;

using OwnedStream = Owned<cudaStream_t, cudaStreamDestroy>;
using OwnedEvent = Owned<cudaEvent_t, cudaEventDestroy>;
using PinnedMemory = Owned<void*, cudaFreeHost>;

inline OwnedEvent make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  require(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return OwnedEvent(event);
}

inline PinnedMemory make_pinned(size_t bytes, unsigned flags) {
  void* memory = nullptr;
  require(cudaHostAlloc(&memory, bytes, flags), "allocating pinned host memory");
  return PinnedMemory(memory);
}

}  // namespace lb::cuda
