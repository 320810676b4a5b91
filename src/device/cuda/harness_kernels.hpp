#pragma once

#include "kernels/common/types.hpp"

// The kernels that timing needs. Each call only enqueues.
namespace lb::cuda {

// Keeps the stream busy until the host writes `ticket` to `flag`, or for about 2 ms.
void hold_stream(const volatile uint32_t* flag, uint32_t ticket, cudaStream_t stream);

// Reads memory that holds zeros, which leaves the cache full of clean lines.
void read_zeros(void* memory, size_t bytes, cudaStream_t stream);

// Each word becomes `fixed`, with the `varying` bits drawn at random.
void fill_random_bits(void* memory, size_t bytes, uint32_t fixed, uint32_t varying, cudaStream_t stream);

}  // namespace lb::cuda
