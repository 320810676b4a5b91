#pragma once

#include "kernels/map/layouts.hpp"

namespace latticebench::kernels {

// A table turned inside out, for edges of which any number can meet at one row: the points of a voxel, the
// rows of a batch item. Group g owns members[starts[g]] up to members[starts[g + 1]], which are the positions
// of the entries that equal g, ascending.
struct Groups {
  Table table;
  int count = 0;
  int32_t* starts = nullptr;   // [count + 1]
  int32_t* members = nullptr;  // [table.taps * table.rows]
  float* sizes = nullptr;      // [count]
};

size_t group_scratch_bytes(const Table& table, int count);
// Fills the three arrays. The table holds fewer than 2^31 entries.
void build_groups(const Groups& groups, void* scratch, cudaStream_t stream);

// The entries of a one-tap table from each row to its batch item, or -1 if that is not in [0, batches).
void list_batches(const RowSet& rows, int batches, int32_t* entries, cudaStream_t stream);

}  // namespace latticebench::kernels
