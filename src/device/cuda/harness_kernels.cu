#include <algorithm>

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

__device__ int64_t grid_threads() { return int64_t{gridDim.x} * blockDim.x; }

struct Regions {
  Region at[kRegionsPerLaunch];
};

__global__ void digest_kernel(Regions regions, uint64_t key, unsigned long long* sums) {
  const Region region = regions.at[blockIdx.y];
  const auto words = static_cast<int64_t>((region.bytes + 7) / 8);
  unsigned long long sum = 0;
#pragma unroll 4
  for (int64_t i = kernels::thread_item(); i < words; i += grid_threads()) sum += digest_term(region, i, key);
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(kernels::kFullWarp, sum, step);
  if (threadIdx.x % 32 == 0 && sum != 0) atomicAdd(sums + blockIdx.y, sum);
}

template <class Bits>
__global__ void outside_kernel(Bracket bracket, uint64_t* flag) {
  bool outside = false;
#pragma unroll 4
  for (int64_t i = kernels::thread_item(); i < bracket.count; i += grid_threads()) {
    outside |= is_outside<Bits>(bracket, i);
  }
  if (outside) *flag = 1;
}

kernels::Grid striding_grid(int64_t items, int most_blocks) {
  constexpr int kThreads = 256;
  return kernels::grid_for(std::min(items, int64_t{most_blocks} * kThreads), kThreads);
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

void add_digests(const Region* regions, int count, uint64_t key, uint64_t* sums, int most_blocks,
                 cudaStream_t stream) {
  Regions argument{};
  size_t longest = 0;
  for (int i = 0; i < count; ++i) {
    argument.at[i] = regions[i];
    longest = std::max(longest, regions[i].bytes);
  }
  kernels::Grid grid = striding_grid(static_cast<int64_t>((longest + 31) / 32), most_blocks);
  grid.blocks.y = count;
  kernels::launch(digest_kernel, grid, stream, argument, key, reinterpret_cast<unsigned long long*>(sums));
}

void flag_outside(const Bracket& bracket, uint64_t* flag, int most_blocks, cudaStream_t stream) {
  kernels::launch(size_of(bracket.element) == 2 ? outside_kernel<uint16_t> : outside_kernel<uint32_t>,
                  striding_grid(bracket.count, most_blocks), stream, bracket, flag);
}

}  // namespace lb::cuda
