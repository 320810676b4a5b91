#pragma once

#include <memory>
#include <type_traits>

#include "core/error.hpp"
#include "kernels/common/types.hpp"

// Owners of the CUDA runtime's objects.
namespace lb::cuda {

// As kernels::check, but leaves no error behind for later work to be blamed for.
inline void require(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(std::string(action) + ": out of memory");
  throw kernels::CudaError(status, action);
}

template <auto kDestroy>
struct DestroyWith {
  void operator()(auto* handle) const { kDestroy(handle); }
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
