#pragma once

#include "kernels/common/types.hpp"

namespace latticebench::kernels {

// Sets `count` 32-bit words from a 16-byte boundary on. Unlike a memset, a kernel lets its successor launch
// early.
void fill_words(void* words, size_t count, uint32_t value, cudaStream_t stream);

}  // namespace latticebench::kernels
