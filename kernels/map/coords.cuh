#pragma once

#include "kernels/common/types.hpp"

// Matching and hashing (batch, x, y, z) rows, and stepping between levels, over the whole int32 range.
namespace latticebench::kernels {

__device__ __forceinline__ bool same_row(int4 a, int4 b) {
  return a.x == b.x && a.y == b.y && a.z == b.z && a.w == b.w;
}

__device__ __forceinline__ uint32_t hash_row(int4 row) {
  uint32_t hash = row.x * 0x9E3779B1U + row.y;
  hash = (hash ^ hash >> 15) * 0x85EBCA6BU + row.z;
  hash = (hash ^ hash >> 13) * 0xC2B2AE35U + row.w;
  hash = (hash ^ hash >> 16) * 0x7FEB352DU;
  hash = (hash ^ hash >> 15) * 0x846CA68BU;
  return hash ^ hash >> 16;
}

// A power of two, so that an open-addressed table of `rows` is at most 40% full.
inline size_t hash_slot_count(int rows) {
  size_t slots = 64;
  while (2 * slots < 5 * static_cast<size_t>(rows)) slots *= 2;
  return slots;
}

// One axis of a window.
struct AxisWindow {
  int kernel, stride, padding, dilation;

  // The cell of the other level that `tap` joins `cell` to; false if there is none within int32.
  __device__ __forceinline__ bool step(int cell, int tap, bool from_coarse, int& other) const {
    const int shift = dilation * tap - padding;
    int64_t wide;
    if (from_coarse) {
      wide = int64_t{stride} * cell + shift;
    } else if (stride <= 2) {
      wide = int64_t{cell} - shift;
      if ((wide & (stride - 1)) != 0) return false;
      wide >>= stride - 1;
    } else {
      // Dividing the cell first keeps both divisions in 32 bits.
      const int rest = cell % stride - shift;
      if (rest % stride != 0) return false;
      wide = int64_t{cell / stride} + rest / stride;
    }
    other = static_cast<int>(wide);
    return other == wide;
  }
};

struct AxisWindows {
  AxisWindow x, y, z;

  __host__ __device__ explicit AxisWindows(const Window& window)
      : x{window.kernel.x, window.stride.x, window.padding.x, window.dilation.x},
        y{window.kernel.y, window.stride.y, window.padding.y, window.dilation.y},
        z{window.kernel.z, window.stride.z, window.padding.z, window.dilation.z} {}

  // Steps along x and y for the taps of one column, tx * kernel.y + ty.
  __device__ __forceinline__ bool step_column(int4 row, int column, bool from_coarse, int4& other) const {
    other = row;
    return x.step(row.y, column / y.kernel, from_coarse, other.y) &&
           y.step(row.z, column % y.kernel, from_coarse, other.z);
  }
};

}  // namespace latticebench::kernels
