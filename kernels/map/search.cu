#include "kernels/map/search.hpp"

#include "kernels/common/launch.cuh"
#include "kernels/map/coords.cuh"
#include "kernels/map/fill.hpp"
#include "kernels/map/keys.cuh"
#include "kernels/map/sort.hpp"

namespace latticebench::kernels {
namespace {

struct SearchScratch {
  RowTally* rows_to_sort;  // none if the sources came in order
  int4* sorted;
  int32_t* origins;
  char* sort;

  SearchScratch(Arena& arena, int rows)
      : rows_to_sort(arena.take<RowTally>(1)),
        sorted(arena.take<int4>(rows)),
        origins(arena.take<int32_t>(rows)),
        sort(arena.take<char>(sort_scratch_bytes(rows))) {}
};

__global__ void detect_disorder(RowSet rows, RowTally* rows_to_sort) {
  await_previous_kernel();
  const int64_t row = thread_item();
  const bool descends = row + 1 < rows.count && WideKey(rows.coords[row + 1]) < WideKey(rows.coords[row]);
  if (__syncthreads_or(descends) && threadIdx.x == 0) atomicMax(&rows_to_sort->count, rows.count);
  const bool is_far = row < rows.count && !PackedKey::fits(rows.coords[row]);
  if (__syncthreads_or(is_far) && threadIdx.x == 0) atomicOr(&rows_to_sort->has_far_rows, 1);
}

// A column's cells are close together in sorted order: search for the lowest, and walk to the others.
__global__ void search_columns(Lookup lookup, SearchScratch scratch, int32_t* entries) {
  await_previous_kernel();
  const int64_t query = thread_item();
  if (query >= lookup.queries.count) return;
  const bool was_sorted = scratch.rows_to_sort->count == 0;
  const int4* sources = was_sorted ? lookup.sources.coords : scratch.sorted;
  const int count = lookup.sources.count;
  const AxisWindows axes(lookup.window);
  const int column = blockIdx.y;
  const int4 row = lookup.queries.coords[query];
  int4 wanted;
  const bool has_column = axes.step_column(row, column, lookup.queries_are_coarse, wanted);
  int place = -1;
  for (int rising = 0; rising < axes.z.kernel; ++rising) {
    const int tz = lookup.queries_are_coarse ? rising : axes.z.kernel - 1 - rising;
    int found = -1;
    if (has_column && axes.z.step(row.w, tz, lookup.queries_are_coarse, wanted.w)) {
      const WideKey key(wanted);
      if (place < 0) place = partition_point(0, count, [&](int at) { return WideKey(sources[at]) < key; });
      while (place < count && WideKey(sources[place]) < key) ++place;
      if (place < count && same_row(sources[place], wanted))
        found = was_sorted ? place : scratch.origins[place];
    }
    const int64_t tap = column * axes.z.kernel + tz;
    entries[tap * lookup.queries.count + query] = found;
  }
}

}  // namespace

size_t search_scratch_bytes(const Lookup& lookup) { return bytes_taken<SearchScratch>(lookup.sources.count); }

void build_table_by_search(const Lookup& lookup, int32_t* entries, void* scratch, cudaStream_t stream) {
  const RowSet& sources = lookup.sources;
  Arena arena(scratch);
  const SearchScratch parts(arena, sources.count);
  fill_words(parts.rows_to_sort, sizeof(RowTally) / 4, 0, stream);
  launch_early(detect_disorder, grid_for(sources.count), stream, sources, parts.rows_to_sort);
  sort_rows({sources.coords, parts.rows_to_sort, sources.count, parts.sorted, parts.origins}, parts.sort,
            stream);
  Grid grid = grid_for(lookup.queries.count);
  grid.blocks.y = lookup.window.kernel.x * lookup.window.kernel.y;
  launch_early(search_columns, grid, stream, lookup, parts, entries);
}

}  // namespace latticebench::kernels
