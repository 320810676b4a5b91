#include "device/cuda/inspector.hpp"

#include <algorithm>

#include "device/device.hpp"

namespace lb::cuda {

Inspector::Inspector(cudaStream_t stream, int processors) : stream_(stream), most_blocks_(8 * processors) {
  void* memory = nullptr;
  require(cudaMalloc(&memory, kWords * sizeof(uint64_t)), "allocating memory for digests");
  words_.reset(memory);
}

template <class Reduce>
std::span<const uint64_t> Inspector::collect(size_t count, const Reduce& reduce) {
  constexpr const char* kAction = "inspecting GPU memory";
  const size_t bytes = count * sizeof(uint64_t);
  require(cudaMemsetAsync(words_.get(), 0, bytes, stream_), kAction);
  reduce(static_cast<uint64_t*>(words_.get()));
  require(cudaMemcpyAsync(host_words_.get(), words_.get(), bytes, cudaMemcpyDeviceToHost, stream_), kAction);
  require(cudaStreamSynchronize(stream_), kAction);
  return {static_cast<const uint64_t*>(host_words_.get()), count};
}

std::vector<uint64_t> Inspector::digests(std::span<const Region> regions) {
  std::vector<uint64_t> found;
  for (size_t first = 0; first < regions.size(); first += kWords) {
    const size_t count = std::min(kWords, regions.size() - first);
    const auto sums = collect(count, [&](uint64_t* words) {
      add_digests(&regions[first], static_cast<int>(count), digest_key(), words, most_blocks_, stream_);
    });
    found.insert(found.end(), sums.begin(), sums.end());
  }
  return found;
}

bool Inspector::is_within(const Bracket& bracket) {
  const auto reduce = [&](uint64_t* flag) { flag_outside(bracket, flag, most_blocks_, stream_); };
  return collect(1, reduce).front() == 0;
}

}  // namespace lb::cuda
