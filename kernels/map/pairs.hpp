#pragma once

#include "kernels/map/layouts.hpp"

namespace latticebench::kernels {

size_t pair_scratch_bytes();

// Lists a gather table's edges as (entry, column) pairs, by tap and then by column. `starts` has taps + 1
// elements. If there are more than `capacity` edges, every list is left empty.
void build_pair_lists(const Table& table, int2* pairs, int32_t* starts, int capacity, void* scratch,
                      cudaStream_t stream);

}  // namespace latticebench::kernels
