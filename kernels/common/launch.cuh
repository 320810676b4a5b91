#pragma once

#include "kernels/common/types.hpp"

namespace latticebench::kernels {

constexpr unsigned kFullWarp = 0xFFFFFFFFU;

struct Grid {
  dim3 blocks;
  dim3 threads;
  size_t shared_bytes = 0;
};

// One thread per item.
inline Grid grid_for(int64_t items, int threads = 256) {
  return {dim3(static_cast<unsigned>(ceil_div<int64_t>(items, threads))), dim3(threads)};
}

__device__ __forceinline__ int64_t thread_item() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

namespace detail {

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, cudaStream_t stream, bool early,
            const Arguments&... arguments) {
  if (grid.blocks.x == 0 || grid.blocks.y == 0 || grid.blocks.z == 0) return;
  if (grid.shared_bytes > 40 * 1024) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(grid.shared_bytes)),
          "reserving shared memory");
  }
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid.blocks, grid.threads, grid.shared_bytes,
                                  stream,      &overlap,     early ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

}  // namespace detail

// Skips an empty grid, raises the shared-memory limit where needed, and throws if the launch fails.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, cudaStream_t stream,
            const Arguments&... arguments) {
  detail::launch(kernel, grid, stream, false, arguments...);
}

// As launch, but from Hopper on the blocks are placed while the previous kernel still runs, which hides the
// launch latency. Every thread must call await_previous_kernel() before it exits, and before it touches
// global memory, except for what a SettledKernel wrote.
template <class... Parameters, class... Arguments>
void launch_early(void (*kernel)(Parameters...), const Grid& grid, cudaStream_t stream,
                  const Arguments&... arguments) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
  detail::launch(kernel, grid, stream, attributes.ptxVersion >= 90, arguments...);
}

__device__ __forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// In place of await_previous_kernel() in a kernel whose results the next may read, through L2, before its own
// wait: that one then starts only when this one's threads have published their writes and ended.
struct SettledKernel {
  __device__ SettledKernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  }
  __device__ ~SettledKernel() { __threadfence(); }
};

inline int multiprocessor_count() {
  int device = 0;
  int count = 0;
  check(cudaGetDevice(&device), "finding the device");
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device), "counting multiprocessors");
  return count;
}

}  // namespace latticebench::kernels
