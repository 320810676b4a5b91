#include "device/cuda/allocator.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "device/cuda/handles.hpp"

namespace lb::cuda {

void* Allocator::allocate(size_t bytes) {
  const auto idle = std::ranges::find(idle_, bytes, &std::pair<void*, size_t>::second);
  if (idle != idle_.end()) {
    void* memory = idle->first;
    idle_.erase(idle);
    idle_bytes_ -= bytes;
    return memory;
  }
  void* memory = nullptr;
  cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    trim(0, 0);
    status = cudaMalloc(&memory, bytes);
  }
  require(status, text("allocating {} bytes on the GPU", bytes).c_str());
  sizes_[memory] = bytes;
  return memory;
}

void Allocator::release(void* memory) {
  constexpr size_t kMostIdleBlocks = 512;
  const size_t bytes = sizes_[memory];
  idle_.emplace_front(memory, bytes);
  idle_bytes_ += bytes;
  trim(kMostIdleBlocks, most_idle_bytes_);
}

void Allocator::trim(size_t most_blocks, size_t most_bytes) {
  while (idle_.size() > most_blocks || idle_bytes_ > most_bytes) {
    const auto [memory, bytes] = idle_.back();
    idle_.pop_back();
    idle_bytes_ -= bytes;
    sizes_.erase(memory);
    // This fails only on a broken device, which the next synchronisation reports.
    cudaFree(memory);
  }
}

}  // namespace lb::cuda
