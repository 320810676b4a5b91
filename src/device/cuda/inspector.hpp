#pragma once

#include <span>
#include <vector>

#include "device/cuda/handles.hpp"
#include "device/cuda/harness_kernels.hpp"

namespace lb::cuda {

// Reduces GPU memory to a few words, and waits for those alone.
class Inspector {
 public:
  Inspector(cudaStream_t stream, int processors);

  std::vector<uint64_t> digests(std::span<const Region> regions);
  bool is_within(const Bracket& bracket);

 private:
  // Zeroes `count` words, lets `reduce` add to them, and brings them to the host.
  template <class Reduce>
  std::span<const uint64_t> collect(size_t count, const Reduce& reduce);

  static constexpr size_t kWords = kRegionsPerLaunch;
  cudaStream_t stream_;
  int most_blocks_;
  Owned<void*, cudaFree> words_;
  PinnedMemory host_words_ = make_pinned(kWords * sizeof(uint64_t), cudaHostAllocDefault);
};

}  // namespace lb::cuda
