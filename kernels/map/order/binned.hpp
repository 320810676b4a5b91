#pragma once

#include "kernels/map/schedule.hpp"

// A mask-sorted schedule in one search and one counting sort. Rows with equal keys stand in the order of
// their arrival, so two builds differ: it suits only kernels in which a row's sum does not depend on its
// tile.
namespace latticebench::kernels {

constexpr int kMostBinnedTaps = 32;

// Rows stay in their chunk, as in a RowOrder.
size_t binned_scratch_bytes(const Lookup& lookup, int splits, int chunk_rows);
void build_binned_schedule(const Lookup& lookup, const BrickIndex& sources, int chunk_rows,
                           const Schedule& schedule, void* scratch, cudaStream_t stream);

}  // namespace latticebench::kernels
