#pragma once

#include "kernels/common/mma.cuh"

// One block's step of sums[in, out] += features[pair, in] * gradient[pair, out], from shared memory.
namespace latticebench::kernels {

template <class Value, class Config>
struct OuterProductTile : Config {
  using T = Value;
  using Config::kSide, Config::kWarpsDown, Config::kWarpsAcross, Config::kStepBytes, Config::kStages;
  static constexpr int kThreads = 32 * kWarpsDown * kWarpsAcross;
  static constexpr int kStepPairs = kStepBytes / sizeof(T);
  static constexpr int kDown = kSide / kWarpsDown / 16;     // a warp's fragments of 16 input channels
  static constexpr int kAcross = kSide / kWarpsAcross / 8;  // and of 8 output channels

  // A stage is the step's feature rows and then its gradient rows. Eight values of padding spread over all
  // banks both the eight rows that ldmatrix reads and the four of a tf32 fragment.
  static constexpr int kPitch = kSide + 8;
  static constexpr int kOperandValues = kStepPairs * kPitch;
  static constexpr int kStageValues = 2 * kOperandValues;
  static constexpr size_t kSharedBytes = sizeof(T) * kStages * kStageValues;

  static_assert(kSide % (16 * kWarpsDown) == 0 && kSide % (16 * kWarpsAcross) == 0, "whole ldmatrix squares");
  static_assert(kStepBytes % 32 == 0, "whole mma instructions");
  static_assert(kSharedBytes <= 64 * 1024, "fits sm_75");

  float sums[kDown][kAcross][4] = {};

  __device__ static int first_in() { return threadIdx.x / 32 / kWarpsAcross * kDown * 16; }
  __device__ static int first_out() { return threadIdx.x / 32 % kWarpsAcross * kAcross * 8; }

  __device__ __forceinline__ void multiply(const T* stage) {
    const T* features = stage + first_in();
    const T* gradient = stage + kOperandValues + first_out();
    if constexpr (std::is_same_v<T, float>) {
#pragma unroll 4
      for (int pair = 0; pair < kStepPairs; ++pair)
        add_pair(features + pair * kPitch, gradient + pair * kPitch);
    } else {
#pragma unroll
      for (int pair = 0; pair < kStepPairs; pair += 32 / sizeof(T)) {
        add_fragments(features + pair * kPitch, gradient + pair * kPitch);
      }
    }
  }

 private:
  __device__ __forceinline__ void add_pair(const float* features, const float* gradient) {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int across = 0; across < kAcross; ++across) {
      const float2 outs = *reinterpret_cast<const float2*>(gradient + 8 * across + 2 * (lane % 4));
#pragma unroll
      for (int row = 0; row < 2 * kDown; ++row) {
        const float in = features[8 * row + lane / 4];
        float* two = &sums[row / 2][across][row % 2 * 2];
        two[0] = fmaf(in, outs.x, two[0]);
        two[1] = fmaf(in, outs.y, two[1]);
      }
    }
  }

  // For 16 channels of one instruction's pairs: the words of channels 0-7 and 8-15 in the earlier half of the
  // pairs, then those in the later half. That is one left operand, or two right ones.
  __device__ __forceinline__ static void load_fragment(uint32_t (&words)[4], const T* corner) {
    const int lane = threadIdx.x % 32;
    if constexpr (sizeof(T) == 2) {
      load_matrices<true>(words,
                          shared_address(corner + (lane / 16 * 8 + lane % 8) * kPitch + lane / 8 % 2 * 8));
    } else {
#pragma unroll
      for (int word = 0; word < 4; ++word) {
        words[word] =
            __float_as_uint(to_float(corner[(word / 2 * 4 + lane % 4) * kPitch + word % 2 * 8 + lane / 4]));
      }
    }
  }

  __device__ __forceinline__ void add_fragments(const T* features, const T* gradient) {
    uint32_t outs[kAcross / 2][4];
#pragma unroll
    for (int across = 0; across < kAcross / 2; ++across) load_fragment(outs[across], gradient + 16 * across);
#pragma unroll
    for (int down = 0; down < kDown; ++down) {
      uint32_t ins[4];
      load_fragment(ins, features + 16 * down);
#pragma unroll
      for (int across = 0; across < kAcross; ++across) {
        mma<T>(sums[down][across], ins[0], ins[1], ins[2], ins[3], outs[across / 2][across % 2],
               outs[across / 2][across % 2 + 2]);
      }
    }
  }
};

}  // namespace latticebench::kernels
