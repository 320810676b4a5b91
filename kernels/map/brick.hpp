#pragma once

#include "kernels/map/layouts.hpp"

namespace latticebench::kernels {

// The rows within one 4x4x4 block of cells.
struct alignas(16) Brick {
  unsigned long long cells;  // bit 16x + 4y + z
  int32_t first;             // its rows are placed[first] on, in the order of their bits
};

// Finds rows by their cells. A 3x3x3 window touches at most 8 bricks, where a plain hash probes 27 cells.
// A brick is known by its owner, the row that claimed its slot, so keys need no packing and any int32 works.
struct BrickIndex {
  RowSet rows;
  uint32_t slot_count = 0;
  uint32_t owner_mask = 0;
  int32_t* slots = nullptr;   // -1, or an owner under some bits of its hash
  Brick* bricks = nullptr;    // by owner
  int32_t* owners = nullptr;  // by row
  int32_t* placed = nullptr;
  int32_t* placed_count = nullptr;
};

// Whether a row's sources lie within two bricks along each axis. Other windows take one probe a tap.
bool suits_bricks(const Lookup& lookup);

BrickIndex lay_out_bricks(const RowSet& rows, Arena& arena);
void build_bricks(const BrickIndex& index, cudaStream_t stream);

// `sources` indexes the lookup's sources.
void fill_table(const Lookup& lookup, const BrickIndex& sources, int32_t* entries, cudaStream_t stream);

// The three steps above in one.
size_t brick_scratch_bytes(const Lookup& lookup);
void build_table_by_bricks(const Lookup& lookup, int32_t* entries, void* scratch, cudaStream_t stream);

}  // namespace latticebench::kernels
