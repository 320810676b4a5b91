#include "kernels/common/launch.cuh"
#include "kernels/map/fill.hpp"
#include "kernels/map/hash.cuh"

namespace latticebench::kernels {
namespace {

__global__ void insert_rows(RowHash index, int count) {
  await_previous_kernel();
  const int64_t row = thread_item();
  if (row >= count) return;
  const uint32_t hash = hash_row(index.coords[row]);
  const uint32_t word = (hash & ~index.mask) | static_cast<uint32_t>(row);
  uint32_t slot = hash;
  while (atomicCAS(&index.slots[slot & index.mask], kEmptyHashSlot, word) != kEmptyHashSlot) ++slot;
}

// A thread takes one query and one column of taps.
__global__ void probe_columns(Lookup lookup, RowHash index, int32_t* entries) {
  await_previous_kernel();
  const int64_t query = thread_item();
  if (query >= lookup.queries.count) return;
  const AxisWindows axes(lookup.window);
  const int column = blockIdx.y;
  const int4 row = lookup.queries.coords[query];
  int4 wanted;
  const bool has_column = axes.step_column(row, column, lookup.queries_are_coarse, wanted);
  for (int tz = 0; tz < axes.z.kernel; ++tz) {
    const bool exists = has_column && axes.z.step(row.w, tz, lookup.queries_are_coarse, wanted.w);
    const int64_t tap = column * axes.z.kernel + tz;
    entries[tap * lookup.queries.count + query] = exists ? find_row(index, wanted) : -1;
  }
}

}  // namespace

size_t row_hash_bytes(int rows) { return hash_slot_count(rows) * sizeof(uint32_t); }

RowHash build_row_hash(const RowSet& rows, void* memory, cudaStream_t stream) {
  const size_t slots = hash_slot_count(rows.count);
  const RowHash index{rows.coords, static_cast<uint32_t*>(memory), static_cast<uint32_t>(slots - 1)};
  fill_words(memory, slots, kEmptyHashSlot, stream);
  launch_early(insert_rows, grid_for(rows.count), stream, index, rows.count);
  return index;
}

size_t hash_scratch_bytes(const Lookup& lookup) { return row_hash_bytes(lookup.sources.count); }

void build_table_by_hash(const Lookup& lookup, int32_t* entries, void* scratch, cudaStream_t stream) {
  const RowHash index = build_row_hash(lookup.sources, scratch, stream);
  Grid grid = grid_for(lookup.queries.count);
  grid.blocks.y = lookup.window.kernel.x * lookup.window.kernel.y;
  launch_early(probe_columns, grid, stream, lookup, index, entries);
}

}  // namespace latticebench::kernels
