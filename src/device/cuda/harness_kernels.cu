#include <algorithm>

#include "device/cuda/handles.hpp"
#include "device/cuda/harness_kernels.hpp"

namespace lb::cuda {
namespace {

__device__ int64_t thread_item() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

// The limit prevents a deadlock where a launch blocks the host, as it does under a profiler.
__global__ void hold_kernel(const volatile uint32_t* flag, uint32_t ticket) {
  constexpr long long kMostCycles = 4'000'000;
  const long long start = clock64();
  while (*flag != ticket && clock64() - start < kMostCycles) {
  }
}

__global__ void read_zeros_kernel(uint4* words, int64_t count) {
  const int64_t i = thread_item();
  if (i >= count) return;
  const uint4 word = words[i];
  // Never true, but it keeps the load alive.
  if ((word.x | word.y | word.z | word.w) != 0) words[i] = uint4{};
}

__global__ void random_bits_kernel(uint32_t* words, int64_t count, uint32_t fixed, uint32_t varying) {
  const int64_t i = thread_item();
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
  for (int64_t i = thread_item(); i < words; i += grid_threads()) sum += digest_term(region, i, key);
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(0xFFFFFFFF, sum, step);
  if (threadIdx.x % 32 == 0 && sum != 0) atomicAdd(sums + blockIdx.y, sum);
}

template <class Bits>
__global__ void outside_kernel(Bracket bracket, uint64_t* flag) {
  bool outside = false;
#pragma unroll 4
  for (int64_t i = thread_item(); i < bracket.count; i += grid_threads()) {
    outside |= is_outside<Bits>(bracket, i);
  }
  if (outside) *flag = 1;
}

constexpr int kThreads = 256;

unsigned blocks_for(int64_t items, int64_t most_blocks = INT32_MAX) {
  return static_cast<unsigned>(std::min((items + kThreads - 1) / kThreads, most_blocks));
}

template <class Kernel, class... Arguments>
void launch(Kernel kernel, dim3 blocks, int threads, cudaStream_t stream, const Arguments&... arguments) {
  if (blocks.x == 0 || blocks.y == 0) return;
  kernel<<<blocks, threads, 0, stream>>>(arguments...);
  require(cudaGetLastError(), "launching a kernel");
}

}  // namespace

void hold_stream(const volatile uint32_t* flag, uint32_t ticket, cudaStream_t stream) {
  launch(hold_kernel, 1, 1, stream, flag, ticket);
}

void read_zeros(void* memory, size_t bytes, cudaStream_t stream) {
  const auto count = static_cast<int64_t>(bytes / sizeof(uint4));
  launch(read_zeros_kernel, blocks_for(count), kThreads, stream, static_cast<uint4*>(memory), count);
}

void fill_random_bits(void* memory, size_t bytes, uint32_t fixed, uint32_t varying, cudaStream_t stream) {
  const auto count = static_cast<int64_t>(bytes / sizeof(uint32_t));
  launch(random_bits_kernel, blocks_for(count), kThreads, stream, static_cast<uint32_t*>(memory), count,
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
  const dim3 blocks(blocks_for(static_cast<int64_t>((longest + 31) / 32), most_blocks), count);
  launch(digest_kernel, blocks, kThreads, stream, argument, key, reinterpret_cast<unsigned long long*>(sums));
}

void flag_outside(const Bracket& bracket, uint64_t* flag, int most_blocks, cudaStream_t stream) {
  launch(size_of(bracket.element) == 2 ? outside_kernel<uint16_t> : outside_kernel<uint32_t>,
         blocks_for(bracket.count, most_blocks), kThreads, stream, bracket, flag);
}

}  // namespace lb::cuda
