#pragma once

#include <cuda_runtime_api.h>

namespace lb::test {

// A caller's kernel that lets its successor start at once, and copies only a while later.
void copy_late(void* target, const void* source, size_t bytes, cudaStream_t stream);

}  // namespace lb::test
