#include "kernels/common/launch.cuh"
#include "kernels/pool/local.hpp"

namespace latticebench::kernels {
namespace {

__global__ void trilinear_weights_kernel(Window window, float* tap_weights) {
  const int tap = static_cast<int>(thread_item());
  if (tap >= window.taps()) return;
  const auto along = [](int position, int stride) {
    return static_cast<float>(stride - abs(position - (stride - 1)));
  };
  const int3 kernel = window.kernel;
  tap_weights[tap] = along(tap / (kernel.y * kernel.z), window.stride.x) *
                     along(tap / kernel.z % kernel.y, window.stride.y) *
                     along(tap % kernel.z, window.stride.z);
}

__global__ void total_weights_kernel(Table gather, const float* tap_weights, float* totals) {
  const int64_t row = thread_item();
  if (row >= gather.rows) return;
  float total = 0;
#pragma unroll 8
  for (int tap = 0; tap < gather.taps; ++tap) {
    const float weight = tap_weights != nullptr ? tap_weights[tap] : 1;
    total += gather.entries[int64_t{tap} * gather.rows + row] >= 0 ? weight : 0;
  }
  totals[row] = total;
}

}  // namespace

void trilinear_tap_weights(const Window& window, float* tap_weights, cudaStream_t stream) {
  launch(trilinear_weights_kernel, grid_for(window.taps()), stream, window, tap_weights);
}

void total_weights(const Table& gather, const float* tap_weights, float* totals, cudaStream_t stream) {
  launch(total_weights_kernel, grid_for(gather.rows), stream, gather, tap_weights, totals);
}

}  // namespace latticebench::kernels
