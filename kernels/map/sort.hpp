#pragma once

#include <latticebench/sites.hpp>

#include "kernels/common/types.hpp"

namespace latticebench::kernels {

struct alignas(8) RowTally {
  int32_t count;         // one above a sort's capacity counts as none
  int32_t has_far_rows;  // 0 only if every row fits a PackedKey, which sorts twice as fast
};

// A sort of distinct rows whose count only the GPU knows.
struct RowSort {
  const int4* rows = nullptr;
  const RowTally* tally = nullptr;  // on the device
  int capacity = 0;
  int4* sorted = nullptr;      // [capacity]: ascending, then fillers
  int32_t* origins = nullptr;  // [capacity], optional: where each sorted row was
};

size_t sort_scratch_bytes(int capacity);
void sort_rows(const RowSort& sort, void* scratch, cudaStream_t stream);

}  // namespace latticebench::kernels
