#pragma once

#include "kernels/map/brick.hpp"

// A tile multiplies every tap that any of its rows has, so rows with similar taps belong together.
namespace latticebench::kernels {

// Each costs more to build than the one before, and wastes fewer multiplies.
enum class Ordering {
  unsorted,
  local,   // mask-sorted within blocks of kOrderBlock rows, in one kernel
  binned,  // nearly as sorted, but built with its schedule; see order/binned.hpp
  sorted,  // mask-sorted within chunks
  peeled,  // sorted, then regrouped greedily into tiles
};

constexpr int kOrderBlock = 4096;

// With several splits, each takes an equal range of the taps and orders all rows on its own.
struct RowOrder {
  int32_t* rows = nullptr;    // [splits, count]; null for the rows' own order
  uint32_t* masks = nullptr;  // as rows: their taps, folded to 32 bits
  int count = 0;
  int splits = 1;
  int chunk_rows = 0;  // a multiple of kOrderBlock; rows stay in their chunk, whose features then fit in L2
};

// Chunks of equal size whose features take at most `cached_bytes`.
int chunk_rows_for(int rows, int row_bytes, size_t cached_bytes);

RowOrder lay_out_order(int rows, int splits, int chunk_rows, Arena& arena);

// A sort of this many rows or fewer saves a pass by comparing only the leading bits of each rank: 15 of them
// for 27 taps. So few tiles cannot tell more masks apart.
constexpr int kCoarseKeyRows = 32768;

// Orders rows by the Gray rank of their masks, with the rarest taps as the top bits; ties keep their order.
// The local sort takes one split only.
size_t mask_sort_scratch_bytes(const RowOrder& order);
void sort_by_mask(const Lookup& lookup, const BrickIndex& sources, const RowOrder& order, void* scratch,
                  cudaStream_t stream);
void sort_blocks_by_mask(const Lookup& lookup, const BrickIndex& sources, const RowOrder& order,
                         cudaStream_t stream);

// Regroups a sorted order into tiles of `tile_rows`, a power of two, and those into groups of 64.
void peel_tiles(const RowOrder& sorted, int tile_rows, const RowOrder& peeled, cudaStream_t stream);

}  // namespace latticebench::kernels
