#pragma once

#ifndef LATTICEBENCH_CPU_ONLY
#include <vector_types.h>
#endif

#include <cstddef>
#include <latticebench/names.hpp>
#include <stdexcept>

struct CUstream_st;

namespace latticebench {

enum class DeviceKind { cpu, cuda };
LB_ENUM_NAMES(DeviceKind, "cpu", "cuda")

#ifdef LATTICEBENCH_CPU_ONLY
struct int3 {  // NOLINT(readability-identifier-naming): CUDA's name
  int x, y, z;
};
struct alignas(16) int4 {  // NOLINT(readability-identifier-naming)
  int x, y, z, w;
};
constexpr DeviceKind kDefaultDevice = DeviceKind::cpu;
#else
using ::int3;
using ::int4;
constexpr DeviceKind kDefaultDevice = DeviceKind::cuda;
#endif

// A cudaStream_t. The CPU ignores it, and has finished when a call returns.
using Stream = CUstream_st*;

// What the choice of a kernel depends on.
struct Hardware {
  DeviceKind kind = DeviceKind::cpu;
  int ordinal = 0;
  int compute_capability = 0;  // 90 for Hopper
  int code_architecture = 0;   // what the code that runs was compiled for; 0 if the GPU can load none
  int processors = 0;          // multiprocessors, or CPU threads
  size_t cache_bytes = 0;
  size_t shared_memory_bytes = 0;  // the most that one block may ask for
};

// The CPU, or the calling thread's current GPU.
Hardware current_hardware(DeviceKind kind);

// A device allocation failed. The device stays usable.
struct OutOfMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace latticebench
