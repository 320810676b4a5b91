#include "device/cuda/transfers.hpp"

#include <algorithm>

#include "device/host_memory.hpp"

namespace lb::cuda {
namespace {

// A copy of up to one chunk is left to the driver's own staging.
constexpr size_t kChunkBytes = size_t{8} << 20;
constexpr const char* kCopying = "copying between the host and the GPU";

}  // namespace

Transfers::Chunk& Transfers::chunk_at(size_t offset) {
  Chunk& chunk = chunks_[offset / kChunkBytes % chunks_.size()];
  if (!chunk.memory)
    chunk = {make_pinned(kChunkBytes, cudaHostAllocDefault), make_event(cudaEventDisableTiming)};
  return chunk;
}

void Transfers::copy(void* target, const void* source, size_t bytes, cudaMemcpyKind kind) {
  if (bytes > 0) require(cudaMemcpyAsync(target, source, bytes, kind, stream_), kCopying);
}

void Transfers::mark(Chunk& chunk) { require(cudaEventRecord(chunk.crossed.get(), stream_), kCopying); }

void Transfers::upload(void* target, const void* host, size_t bytes) {
  if (bytes <= kChunkBytes) {
    copy(target, host, bytes, cudaMemcpyHostToDevice);
  } else {
    for (size_t offset = 0; offset < bytes; offset += kChunkBytes) {
      const size_t count = std::min(kChunkBytes, bytes - offset);
      Chunk& chunk = chunk_at(offset);
      require(cudaEventSynchronize(chunk.crossed.get()), kCopying);
      threaded_copy(chunk.memory.get(), static_cast<const std::byte*>(host) + offset, count);
      copy(static_cast<std::byte*>(target) + offset, chunk.memory.get(), count, cudaMemcpyHostToDevice);
      mark(chunk);
    }
  }
  require(cudaStreamSynchronize(stream_), kCopying);
}

void Transfers::download(void* host, const void* source, size_t bytes) {
  if (bytes <= kChunkBytes) {
    copy(host, source, bytes, cudaMemcpyDeviceToHost);
    require(cudaStreamSynchronize(stream_), kCopying);
    return;
  }
  const auto count_at = [&](size_t offset) { return std::min(kChunkBytes, bytes - offset); };
  const auto request = [&](size_t offset) {
    Chunk& chunk = chunk_at(offset);
    copy(chunk.memory.get(), static_cast<const std::byte*>(source) + offset, count_at(offset),
         cudaMemcpyDeviceToHost);
    mark(chunk);
  };
  request(0);
  for (size_t offset = 0; offset < bytes; offset += kChunkBytes) {
    if (offset + kChunkBytes < bytes) request(offset + kChunkBytes);
    const Chunk& chunk = chunk_at(offset);
    require(cudaEventSynchronize(chunk.crossed.get()), kCopying);
    threaded_copy(static_cast<std::byte*>(host) + offset, chunk.memory.get(), count_at(offset));
  }
}

}  // namespace lb::cuda
