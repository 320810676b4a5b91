#pragma once

#include "kernels/common/channels.cuh"

namespace latticebench::kernels {

// Widens 16-bit values on tensor cores, four to an instruction, as a product with the identity matrix. The
// whole warp must call it. A value that is not finite turns others, also of other lanes, into NaN: a thread
// whose sums show one must find them again without it.
template <class T>
class WarpWidener {
 public:
  __device__ WarpWidener() {
    constexpr uint32_t kOne = std::is_same_v<T, __half> ? 0x3C00 : 0x3F80;
    const unsigned lane = (threadIdx.y * blockDim.x + threadIdx.x) % 32;
    identity_ = opaque(lane / 8 == lane % 4 ? kOne << lane / 4 % 2 * 16 : 0);
  }

  __device__ void add(Floats<kPackWidth<T>>& sums, const Stored<T, kPackWidth<T>>& stored) const {
    if constexpr (kUsesTensorCores) {
      const uint4& words = stored.words[0];
      add_words(sums.values, words.x, words.y);
      add_words(sums.values + 4, words.z, words.w);
    } else {
      const auto values = widen(stored);
#pragma unroll
      for (int index = 0; index < kPackWidth<T>; ++index) sums[index] += values[index];
    }
  }

  __device__ Floats<kPackWidth<T>> operator()(const Stored<T, kPackWidth<T>>& stored) const {
    if constexpr (kUsesTensorCores) {
      Floats<kPackWidth<T>> values{};
      add(values, stored);
      return values;
    } else {
      return widen(stored);
    }
  }

 private:
#if __CUDA_ARCH__ >= 800
  static constexpr bool kUsesTensorCores = sizeof(T) == 2;
#else
  static constexpr bool kUsesTensorCores = false;
#endif

  __device__ void add_words(float* sums, uint32_t first, uint32_t second) const {
#define LB_ADD_WORDS(type)                                                  \
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32." type "." type        \
               ".f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"          \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) \
               : "r"(first), "r"(second), "r"(identity_))
    if constexpr (std::is_same_v<T, __half>) {
      LB_ADD_WORDS("f16");
    } else {
      LB_ADD_WORDS("bf16");
    }
#undef LB_ADD_WORDS
  }

  uint32_t identity_;
};

template <int kWidth>
__device__ __forceinline__ bool has_nan(const Floats<kWidth>& values) {
  bool found = false;
#pragma unroll
  for (int index = 0; index < kWidth; ++index) found |= values[index] != values[index];
  return found;
}

template <int kWidth, int kCount>
__device__ __forceinline__ bool has_nan(const Floats<kWidth> (&packs)[kCount]) {
  bool found = false;
#pragma unroll
  for (const auto& values : packs) found |= has_nan(values);
  return found;
}

}  // namespace latticebench::kernels
