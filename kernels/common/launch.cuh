#pragma once

#include <latticebench/device.hpp>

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

// The same value, but the compiler moves no computation across this point.
template <class T>
__device__ __forceinline__ T opaque(T value) {
  if constexpr (sizeof(T) == 8) {
    asm volatile("" : "+l"(value));
  } else {
    asm volatile("" : "+r"(value));
  }
  return value;
}

// The first index of [low, high) that is not below, or `high`. Those that are come first.
template <class IsBelow>
__device__ __forceinline__ int partition_point(int low, int high, IsBelow is_below) {
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (is_below(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// What Scratch(arena, arguments...) takes from its arena.
template <class Scratch, class... Arguments>
size_t bytes_taken(const Arguments&... arguments) {
  Arena arena;
  [[maybe_unused]] const Scratch scratch(arena, arguments...);
  return arena.bytes();
}

namespace detail {

void enqueue(const void* kernel, const Grid& grid, cudaStream_t stream, bool early, void** arguments);

// The result converts its arguments to the kernel's parameters.
template <class... Parameters>
auto launcher(void (*kernel)(Parameters...), const Grid& grid, cudaStream_t stream, bool early) {
  return [=](Parameters... arguments) {
    void* addresses[] = {&arguments..., nullptr};
    enqueue(reinterpret_cast<const void*>(kernel), grid, stream, early, addresses);
  };
}

}  // namespace detail

// Skips an empty grid, raises the shared-memory limit where needed, and throws if the launch fails.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, cudaStream_t stream,
            const Arguments&... arguments) {
  detail::launcher(kernel, grid, stream, false)(arguments...);
}

// As launch, but from Hopper on the blocks are placed while the previous kernel still runs, which hides the
// launch latency. Every thread must call await_previous_kernel() before it exits, and before it touches
// global memory: the previous kernel may be the caller's, and may have written any of it.
template <class... Parameters, class... Arguments>
void launch_early(void (*kernel)(Parameters...), const Grid& grid, cudaStream_t stream,
                  const Arguments&... arguments) {
  detail::launcher(kernel, grid, stream, true)(arguments...);
}

__device__ __forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Reads, ahead of await_previous_kernel(), what the previous kernel does not write. That kernel must be one
// of ours that has itself awaited all earlier work.
template <class T>
__device__ __forceinline__ T settled(const T& value) {
  return __ldcg(&value);
}

inline int multiprocessor_count() { return current_hardware(DeviceKind::cuda).processors; }

// The blocks that the current device holds at once. A kernel must always come with the same `threads`.
int resident_blocks(const void* kernel, int threads, size_t shared_bytes);

}  // namespace latticebench::kernels
