#pragma once

#include "kernels/common/types.hpp"

namespace latticebench::kernels {

constexpr int kMostGpus = 128;

Hardware current_gpu();

// Waits for the stream.
void download(void* host, const void* source, size_t bytes, cudaStream_t stream);

}  // namespace latticebench::kernels
