#pragma once

#include <cstddef>
#include <cstdint>

#include "variants/cpu/threads.hpp"

namespace lb::cpu {

// An array within a plan's workspace or packed weights. It may have a copy for each worker.
template <class T>
class Region {
 public:
  Region() = default;
  // Takes its place at the end of a block that is `block_bytes` long so far.
  Region(size_t& block_bytes, int64_t count, int copies = 1)
      : offset_(block_bytes), copy_bytes_(divide_up(count * sizeof(T), kLineBytes) * kLineBytes) {
    block_bytes += copy_bytes_ * copies;
  }

  T* in(void* block, int copy = 0) const {
    return reinterpret_cast<T*>(static_cast<std::byte*>(block) + offset_ + copy * copy_bytes_);
  }

 private:
  static constexpr int64_t kLineBytes = 64;

  size_t offset_ = 0;
  size_t copy_bytes_ = 0;
};

}  // namespace lb::cpu
