// The few public functions that only pick the CPU's form or the GPU's.
#include <omp.h>

#include <algorithm>
#include <latticebench/arrays.hpp>

#include "kernels/common/hardware.hpp"
#include "kernels/common/tf32.hpp"
#include "kernels/cpu/floats.hpp"
#include "kernels/plan/task.hpp"

namespace latticebench {

void kernels::require_built(DeviceKind kind) {
  if (!kHasCuda && kind == DeviceKind::cuda) throw std::invalid_argument("this build has no CUDA");
}

Hardware current_hardware(DeviceKind kind) {
  kernels::require_built(kind);
  if constexpr (kernels::kHasCuda) {
    if (kind == DeviceKind::cuda) return kernels::current_gpu();
  }
  return {.processors = std::min(omp_get_max_threads(), omp_get_thread_limit())};
}

void round_to_tf32(DeviceKind device, const float* values, size_t count, float* rounded, Stream stream) {
  kernels::require_built(device);
  kernels::require_array("the values", values, count);
  kernels::require_array("the rounded values", rounded, count);
  if constexpr (kernels::kHasCuda) {
    if (device == DeviceKind::cuda) return kernels::round_on_gpu(values, count, rounded, stream);
  }
  kernels::cpu::round_on_cpu(values, count, rounded);
}

}  // namespace latticebench
