#pragma once

#include "kernels/map/layouts.hpp"

namespace latticebench::kernels {

// The distinct cells of the other level that a window joins some row to. The default window joins each row to
// itself, which sorts rows and drops their repeats.
struct Generation {
  RowSet rows;  // may repeat
  Window window = kPointWindow;
  bool rows_are_coarse = false;
  // Cells outside this (batch, x, y, z) box are dropped. Both ends are inside.
  int4 lowest{INT32_MIN, INT32_MIN, INT32_MIN, INT32_MIN};
  int4 highest{INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX};
};

// The window whose coarse cells are floor(fine / stride).
inline Window floor_window(Axes stride) { return {stride, stride, {0, 0, 0}}; }

size_t generation_scratch_bytes(int capacity);

// Writes `capacity` rows: the cells in ascending order, then fillers. If the cells do not fit, all
// are fillers. Returns where, in the scratch memory, the GPU leaves their count, or a number above the
// capacity.
const int32_t* generate_rows(const Generation& generation, int4* output, int capacity, void* scratch,
                             cudaStream_t stream);

}  // namespace latticebench::kernels
