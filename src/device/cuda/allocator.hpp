#pragma once

#include <cstddef>
#include <deque>
#include <unordered_map>

namespace lb::cuda {

// cudaMalloc with the latest released blocks kept for reuse, since a case's variants ask for the same sizes
// again and again. Only an exact size is reused, so that compute-sanitizer knows each block's true bounds.
// All work is on one stream, so a block may be handed out while earlier work still uses it.
class Allocator {
 public:
  explicit Allocator(size_t most_idle_bytes) : most_idle_bytes_(most_idle_bytes) {}
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator() { trim(0, 0); }

  void* allocate(size_t bytes);
  void release(void* memory);

 private:
  void trim(size_t most_blocks, size_t most_bytes);

  size_t most_idle_bytes_;
  size_t idle_bytes_ = 0;
  std::unordered_map<void*, size_t> sizes_;    // of every block, in use or idle
  std::deque<std::pair<void*, size_t>> idle_;  // the latest first
};

}  // namespace lb::cuda
