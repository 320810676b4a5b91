#pragma once

#include "kernels/map/layouts.hpp"

// A table recast for kernels that copy a tile's distinct source rows to shared memory, and read them there.
namespace latticebench::kernels {

constexpr int kRowsPerQuad = 4;
constexpr int kQuadsPerTile = 32;
constexpr int kRowsPerTile = kRowsPerQuad * kQuadsPerTile;
constexpr int kMostTiledTaps = 27;
// A tile's distinct sources each have a slot. Slots are copied in fours, and the first four have no source.
constexpr int kSlotsPerCopy = 4;
// Kernels read these slots' rows before they know how many are in use.
constexpr int kEagerSlots = 384;
// A block takes at most this much of each row, and at least half as much.
constexpr int kSlabBytes = 128;

// Rows with nearly the same taps, which one thread takes together. It has a step for each tap that any has.
struct alignas(16) Quad {
  int32_t rows[kRowsPerQuad];  // -1 past the table's end
  uint32_t taps;
  uint8_t edges[kRowsPerQuad];
  int32_t first_step;
  int32_t steps;
};

// The slot of each row's source, in 16 bits each; 0 where it has none.
using QuadStep = uint2;

struct alignas(16) TileEdges {
  int32_t slots;                                       // up to the last in use
  int32_t used_bytes;                                  // of this struct
  QuadStep no_step;                                    // zeros
  Quad quads[kQuadsPerTile];                           // the longest first
  QuadStep steps[kQuadsPerTile * kMostTiledTaps + 2];  // kernels read two ahead
};

// Sized for the worst case; kernels read little more than a tile uses.
struct alignas(128) EdgeTile {
  // Each slot's row. A four in use is filled up with row 0, and the unused eager slots hold -1.
  int32_t sources[kSlotsPerCopy + kRowsPerTile * kMostTiledTaps];
  TileEdges edges;
};

struct EdgeTiles {
  const EdgeTile* tiles = nullptr;
  int count = 0;
  // A multiple of kSlotsPerCopy. A tile reads its later slots from global memory.
  int staged_slots = 0;
};

constexpr bool can_tile(int taps, int64_t row_bytes) {
  return taps <= kMostTiledTaps && row_bytes % (kSlabBytes / 2) == 0;
}

// The slots follow the edges, and start on a line: a quarter of a warp then reads one without bank conflicts.
constexpr int kStagedEdgeBytes = round_up<int>(sizeof(TileEdges), kSlabBytes);
constexpr size_t tile_shared_bytes(int slots, int slab_bytes) {
  return kStagedEdgeBytes + static_cast<size_t>(slots) * slab_bytes;
}

// A tile takes rows whose `coords` are close, since those share the most sources.
size_t edge_tile_scratch_bytes(int rows);
void build_edge_tiles(const Table& table, const int4* coords, EdgeTile* tiles, void* scratch,
                      cudaStream_t stream);

}  // namespace latticebench::kernels
