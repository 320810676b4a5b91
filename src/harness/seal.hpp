#pragma once

#include <string>
#include <vector>

#include "device/buffer.hpp"

// Finds writes where a variant may only read. The checks throw WrongAnswer.
namespace lb::harness {

struct NamedBuffer {
  std::string name;
  const Buffer* buffer = nullptr;
};
using NamedBuffers = std::vector<NamedBuffer>;

NamedBuffers joined(std::initializer_list<NamedBuffers> lists);

void check_guard_bands(const NamedBuffers& buffers);

// Remembers what buffers hold, which must outlive it.
class Seal {
 public:
  explicit Seal(Device& device) : device_(&device) {}

  void add(const NamedBuffers& buffers);
  void check() const;

 private:
  std::vector<uint64_t> digests_of(const NamedBuffers& buffers) const;

  Device* device_;
  NamedBuffers buffers_;
  std::vector<uint64_t> digests_;
};

}  // namespace lb::harness
