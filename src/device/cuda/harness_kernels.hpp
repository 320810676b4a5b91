#pragma once

#include <cuda_runtime_api.h>

#include "device/inspection.hpp"

// The kernels that timing and checking need. Each call only enqueues.
namespace lb::cuda {

// Keeps the stream busy until the host writes `ticket` to `flag`, or for about 2 ms.
void hold_stream(const volatile uint32_t* flag, uint32_t ticket, cudaStream_t stream);

// Reads memory that holds zeros, which leaves the cache full of clean lines.
void read_zeros(void* memory, size_t bytes, cudaStream_t stream);

// Each word becomes `fixed`, with the `varying` bits drawn at random.
void fill_random_bits(void* memory, size_t bytes, uint32_t fixed, uint32_t varying, cudaStream_t stream);

constexpr int kRegionsPerLaunch = 64;

// Adds each region's digest to its own element of `sums`.
void add_digests(const Region* regions, int count, uint64_t key, uint64_t* sums, int most_blocks,
                 cudaStream_t stream);

// Sets `flag` to 1 if any value lies outside its bracket.
void flag_outside(const Bracket& bracket, uint64_t* flag, int most_blocks, cudaStream_t stream);

}  // namespace lb::cuda
