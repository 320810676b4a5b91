#pragma once

#include "kernels/common/types.hpp"

namespace latticebench::kernels {

// Distinct (batch, x, y, z) rows in any order, over the whole int32 range.
struct RowSet {
  const int4* coords = nullptr;
  int count = 0;
};

// For each query row and tap, find the one source row, if any, that the window joins it to.
struct Lookup {
  RowSet queries;
  RowSet sources;
  Window window{};
  bool queries_are_coarse = true;
};

// entries[tap * rows + query] is the source row, or -1.
struct Table {
  const int32_t* entries = nullptr;
  int rows = 0;
  int taps = 0;

  const int32_t* of_tap(int tap) const { return entries + int64_t{tap} * rows; }
};

// Tap t owns pairs[starts[t]] up to pairs[starts[t + 1]]; x is the input row and y the output row.
struct PairLists {
  const int2* pairs = nullptr;
  const int32_t* starts = nullptr;
  int taps = 0;
  int capacity = 0;  // the host's bound on starts[taps]
};

}  // namespace latticebench::kernels
