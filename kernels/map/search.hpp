#pragma once

#include "kernels/map/layouts.hpp"

namespace latticebench::kernels {

// One binary search per query and column of taps. Sorts the sources first, unless they are already in order.
size_t search_scratch_bytes(const Lookup& lookup);
void build_table_by_search(const Lookup& lookup, int32_t* entries, void* scratch, cudaStream_t stream);

}  // namespace latticebench::kernels
