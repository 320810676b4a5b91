#pragma once

#include "kernels/map/row_order.hpp"

namespace latticebench::kernels {

// Within a tile, each group of this many rows can skip a tap on its own.
constexpr int kGroupRows = 64;

// A step word holds the tap in its low half and a bit for each group that has the tap in its high half.
__host__ __device__ constexpr int step_tap(uint32_t word) { return static_cast<int>(word & 0xFFFF); }
__host__ __device__ constexpr uint32_t step_groups(uint32_t word) { return word >> 16; }

// An implicit GEMM's work: rows in tiles, and for each tile one step per tap that any of its rows has.
// A tile with no edge has one step with no group. Launches only read it, so streams can share one.
struct Schedule {
  int rows = 0;
  int splits = 1;
  int tile_rows = 0;  // 16, 32, 64, 128 or 256
  int tiles = 0;
  int max_steps = 0;
  int2* queue = nullptr;       // [tiles] of (tile, steps), the longest first within each chunk
  int32_t* targets = nullptr;  // [tiles, tile_rows]: split * rows + row, or -1
  uint32_t* steps = nullptr;   // [tiles, max_steps]
  int32_t* sources = nullptr;  // [tiles, max_steps, tile_rows]: the row to read, or -1
  int2* lengths = nullptr;     // the queue in the order of the tiles
};

Schedule lay_out_schedule(int rows, int taps, int splits, int tile_rows, Arena& arena);

void build_schedule(const Lookup& lookup, const BrickIndex& sources, const RowOrder& order,
                    const Schedule& schedule, cudaStream_t stream);

void queue_longest_tiles_first(const Schedule& schedule, int chunk_rows, cudaStream_t stream);

// Each row reads itself, through one tap.
void build_identity_schedule(const Schedule& schedule, cudaStream_t stream);

// The rows that a kernel multiplies, absent neighbours included. Waits for the stream.
int64_t multiplied_rows(const Schedule& schedule, cudaStream_t stream);

}  // namespace latticebench::kernels
