#include "device/cuda/harness_kernels.hpp"
#include "kernels/common/launch.cuh"

namespace lb::cuda {
namespace {

// The limit prevents a deadlock where a launch blocks the host, as it does under a profiler.
__global__ void hold_kernel(const volatile uint32_t* flag, uint32_t ticket) {
  constexpr long long kMostCycles = 4'000'000;
  const long long start = clock64();
  while (*flag != ticket && clock64() - start < kMostCycles) {
  }
}

__global__ void read_zeros_kernel(uint4* words, int64_t count) {
  const int64_t i = kernels::thread_item();
  if (i >= count) return;
  const uint4 word = words[i];
  // Never true, but it keeps the load alive.
  if ((word.x | word.y | word.z | word.w) != 0) words[i] = uint4{};
}

__global__ void random_bits_kernel(uint32_t* words, int64_t count, uint32_t fixed, uint32_t varying) {
  const int64_t i = kernels::thread_item();
  if (i >= count) return;
  uint64_t bits = (i + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9;
  words[i] = fixed | (static_cast<uint32_t>(bits >> 32) & varying);
}

}  // namespace

void hold_stream(const volatile uint32_t* flag, uint32_t ticket, cudaStream_t stream) {
  kernels::launch(hold_kernel, kernels::grid_for(1, 1), stream, flag, ticket);
}

void read_zeros(void* memory, size_t bytes, cudaStream_t stream) {
  const auto count = static_cast<int64_t>(bytes / sizeof(uint4));
  kernels::launch(read_zeros_kernel, kernels::grid_for(count), stream, static_cast<uint4*>(memory), count);
}

void fill_random_bits(void* memory, size_t bytes, uint32_t fixed, uint32_t varying, cudaStream_t stream) {
  const auto count = static_cast<int64_t>(bytes / sizeof(uint32_t));
  kernels::launch(random_bits_kernel, kernels::grid_for(count), stream, static_cast<uint32_t*>(memory), count,
                  fixed, varying);
}

}  // namespace lb::cuda
