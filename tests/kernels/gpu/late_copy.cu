#include "kernels/gpu/late_copy.hpp"

namespace lb::test {
namespace {

__global__ void late_copy_kernel(uint4* target, const uint4* source, size_t count) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  for (const long long start = clock64(); clock64() - start < 2'000'000;) {
  }
  for (size_t i = threadIdx.x; i < count; i += blockDim.x) target[i] = source[i];
}

}  // namespace

void copy_late(void* target, const void* source, size_t bytes, cudaStream_t stream) {
  late_copy_kernel<<<1, 256, 0, stream>>>(static_cast<uint4*>(target), static_cast<const uint4*>(source),
                                          bytes / 16);
}

}  // namespace lb::test
