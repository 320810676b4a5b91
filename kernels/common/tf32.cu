#include "kernels/common/launch.cuh"
#include "kernels/common/tf32.hpp"

namespace latticebench::kernels {
namespace {

__global__ void round_kernel(const uint32_t* values, int64_t count, uint32_t* rounded) {
  await_previous_kernel();
  const int64_t first = 4 * thread_item();
  if (first + 4 <= count) {
    const uint4 bits = *reinterpret_cast<const uint4*>(values + first);
    *reinterpret_cast<uint4*>(rounded + first) = {nearest_tf32(bits.x), nearest_tf32(bits.y),
                                                  nearest_tf32(bits.z), nearest_tf32(bits.w)};
    return;
  }
  for (int64_t i = first; i < count; ++i) rounded[i] = nearest_tf32(values[i]);
}

}  // namespace

void round_on_gpu(const float* values, size_t count, float* rounded, cudaStream_t stream) {
  const auto items = static_cast<int64_t>(count);
  launch_early(round_kernel, grid_for(ceil_div<int64_t>(items, 4)), stream,
               reinterpret_cast<const uint32_t*>(values), items, reinterpret_cast<uint32_t*>(rounded));
}

}  // namespace latticebench::kernels
