#pragma once

#include "kernels/map/coords.cuh"
#include "kernels/map/hash.hpp"

namespace latticebench::kernels {

constexpr uint32_t kEmptyHashSlot = 0xFFFFFFFFU;

// The number of the row with these coordinates, or -1.
__device__ __forceinline__ int find_row(const RowHash& index, int4 wanted) {
  const uint32_t hash = hash_row(wanted);
  for (uint32_t slot = hash;; ++slot) {
    const uint32_t word = index.slots[slot & index.mask];
    if (word == kEmptyHashSlot) return -1;
    const int row = static_cast<int>(word & index.mask);
    if ((word ^ hash) <= index.mask && same_row(index.coords[row], wanted)) return row;
  }
}

}  // namespace latticebench::kernels
