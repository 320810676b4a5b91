#pragma once

#include "kernels/common/types.hpp"

namespace latticebench::kernels {

// Ties go to even. A NaN stays one, where its payload could carry into the sign or be dropped.
constexpr uint32_t nearest_tf32(uint32_t bits) {
  if ((bits & 0x7FFFFFFF) > 0x7F800000) return bits | 0x00400000;
  return (bits + 0xFFF + (bits >> 13 & 1)) & ~0x1FFFU;
}

// Both arrays are 16-byte aligned.
void round_on_gpu(const float* values, size_t count, float* rounded, cudaStream_t stream);

}  // namespace latticebench::kernels
