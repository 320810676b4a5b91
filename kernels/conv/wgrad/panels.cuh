#pragma once

#include "kernels/common/pipeline.cuh"
#include "kernels/common/warp.cuh"
#include "kernels/common/wgmma.cuh"

// Gathered rows in shared memory, as wgmma reads them when its sum runs over rows.
namespace latticebench::kernels {

// A panel is 64 channels of a step's rows, swizzled.
constexpr int kPanelChannels = 64;
constexpr int kPanelRows = 64;
constexpr int kPanelRowBytes = 128;
constexpr int kPanelBytes = kPanelRows * kPanelRowBytes;

// A block's first warpgroups multiply the stages that its last one gathers.
__device__ __forceinline__ bool is_multiplier(int warp, int warpgroups) { return warp < 4 * warpgroups; }

// The whole block must call this. Of a gathering warp every lane arrives, and of a multiplying warp one.
template <int kMostStages>
__device__ __forceinline__ Pipeline<kMostStages> start_pipeline(int stages, int gathering_warps,
                                                                int multiplying_warps) {
  __shared__ typename Pipeline<kMostStages>::Barriers barriers;
  if (threadIdx.x < kMostStages) barriers.init(threadIdx.x, 32 * gathering_warps, multiplying_warps);
  __syncthreads();
  return Pipeline<kMostStages>(barriers, stages);
}

// A warp copies four rows at once, eight lanes to a row, from a multiple of eight rows on.
// This is where a lane's part of a copy goes, given the address of its part of the first.
__device__ __forceinline__ uint32_t copy_target(uint32_t first_target, int copy) {
  return (first_target ^ copy % 2 * 64) + 4 * copy * kPanelRowBytes;
}

__device__ __forceinline__ uint32_t first_copy_target(uint32_t first_row) {
  const int lane = lane_id();
  return first_row + lane / 8 * kPanelRowBytes + (lane % 8 ^ lane / 8) * 16;
}

// A lane's 16 bytes of each of an operand's panels. Channels that the operand lacks are never written: what
// the stage holds there reaches only sums that are not stored.
template <int kPanels>
class PanelCopier {
 public:
  __device__ PanelCopier(const void* array, int pitch, int channel)
      : first_(static_cast<const uint16_t*>(array) + channel),
        row_bytes_(2 * pitch),
        channels_left_(pitch - channel) {}

  // Writes zeros if `presence` is negative. Left to the compiler, the address and the two conditions take
  // four times the instructions.
  __device__ __forceinline__ void copy(uint32_t target, int row, int presence) const {
    const uint16_t* source;
    asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(source) : "r"(row), "r"(row_bytes_), "l"(first_));
#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel) {
      asm volatile(
          "{.reg .pred wanted, absent; setp.gt.s32 wanted, %2, %3; setp.lt.s32 absent, %4, 0;"
          "@wanted cp.async.cg.shared.global [%0], [%1], 16, absent;}" ::"r"(target + panel * kPanelBytes),
          "l"(source + panel * kPanelChannels), "r"(channels_left_), "r"(panel * kPanelChannels),
          "r"(presence)
          : "memory");
    }
  }

 private:
  const uint16_t* first_;
  int row_bytes_;
  int channels_left_;
};

// sums += the features' panel, transposed, times as many of the gradient's as the sums are wide.
template <class T, int kSums>
__device__ __forceinline__ void multiply_panels(float (&sums)[kSums], uint32_t features, uint32_t gradient) {
  const uint64_t left = matrix_descriptor<kPanelRowBytes>(features, kPanelBytes);
  const uint64_t right = matrix_descriptor<kPanelRowBytes>(gradient, kPanelBytes);
#pragma unroll
  for (int offset = 0; offset < kPanelBytes; offset += 16 * kPanelRowBytes) {
    wgmma<T, true>(sums, advanced(left, offset), advanced(right, offset));
  }
}

}  // namespace latticebench::kernels
