#pragma once

#include "kernels/map/layouts.hpp"

namespace latticebench::kernels {

// An open-addressed index of a RowSet; find_row in hash.cuh searches it. A slot holds a row's number in the
// bits of `mask` and the rest of its hash above them, so that a miss seldom reads coordinates.
struct RowHash {
  const int4* coords = nullptr;
  uint32_t* slots = nullptr;
  uint32_t mask = 0;
};

size_t row_hash_bytes(int rows);
RowHash build_row_hash(const RowSet& rows, void* memory, cudaStream_t stream);

// One probe per query and tap.
size_t hash_scratch_bytes(const Lookup& lookup);
void build_table_by_hash(const Lookup& lookup, int32_t* entries, void* scratch, cudaStream_t stream);

}  // namespace latticebench::kernels
