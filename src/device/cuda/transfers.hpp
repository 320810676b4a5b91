#pragma once

#include <array>

#include "device/cuda/handles.hpp"

namespace lb::cuda {

// Copies between ordinary host memory and the GPU; each is complete on return. A large one goes through
// two pinned chunks, so that the host's threads fill or empty one while the other crosses the bus.
class Transfers {
 public:
  explicit Transfers(cudaStream_t stream) : stream_(stream) {}

  void upload(void* target, const void* host, size_t bytes);
  void download(void* host, const void* source, size_t bytes);

 private:
  struct Chunk {
    PinnedMemory memory;
    OwnedEvent crossed;
  };

  // The chunk for the piece that starts at this offset, made on first use.
  Chunk& chunk_at(size_t offset);
  void copy(void* target, const void* source, size_t bytes, cudaMemcpyKind kind);
  void mark(Chunk& chunk);

  cudaStream_t stream_;
  std::array<Chunk, 2> chunks_;
};

}  // namespace lb::cuda
