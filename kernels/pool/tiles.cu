#include "kernels/common/warp.cuh"
#include "kernels/map/sort.hpp"
#include "kernels/pool/tiles.hpp"

namespace latticebench::kernels {
namespace {

struct MortonSort {
  MortonSort(Arena& arena, int rows)
      : keys(arena.take<int4>(rows)),
        sorted(arena.take<int4>(rows)),
        tally(arena.take<RowTally>(1)),
        scratch(arena.take<char>(sort_scratch_bytes(rows))) {}

  int4* keys;  // batch, the code's two halves, row
  int4* sorted;
  RowTally* tally;
  char* scratch;
};

// Interleaves ten bits of each axis.
__device__ __forceinline__ int morton_code(int4 cell, int first_bit) {
  const auto spread = [&](int along) {
    uint32_t bits = along >> first_bit & 0x3FF;
    bits = (bits | bits << 16) & 0x030000FF;
    bits = (bits | bits << 8) & 0x0300F00F;
    bits = (bits | bits << 4) & 0x030C30C3;
    return (bits | bits << 2) & 0x09249249;
  };
  return static_cast<int>(spread(cell.y) << 2 | spread(cell.z) << 1 | spread(cell.w));
}

__global__ void morton_keys_kernel(RowSet rows, int4* keys, RowTally* tally) {
  const int64_t row = thread_item();
  if (row == 0) *tally = {rows.count, 1};
  if (row >= rows.count) return;
  const int4 cell = rows.coords[row];
  keys[row] = {cell.x, morton_code(cell, 10), morton_code(cell, 0), static_cast<int>(row)};
}

constexpr int kSetBits = 12;
constexpr int kSetSize = 1 << kSetBits;
static_assert(kSetSize > kRowsPerTile * kMostTiledTaps);

// Where the source now is in the set. Runs of rows stay together, so that they are also copied together.
__device__ __forceinline__ int add_to_set(int* set, int source) {
  unsigned place = ((source / 4 * 0x9E3779B1U >> (32 - kSetBits)) + source % 4) % kSetSize;
  for (;; place = (place + 1) % kSetSize) {
    const int held = atomicCAS(set + place, -1, source);
    if (held == -1 || held == source) return static_cast<int>(place);
  }
}

// Replaces each source in the set by a slot. Which one is left to chance, and changes no result.
__device__ __forceinline__ void number_sources(int* set, int& slots, int32_t* sources) {
  for (int place = threadIdx.x; place < kSetSize; place += kRowsPerTile) {
    const int source = set[place];
    const unsigned holders = __ballot_sync(kFullWarp, source >= 0);
    const int first = warp_uniform(lane_id() == 0 ? atomicAdd(&slots, __popc(holders)) : 0);
    if (source < 0) continue;
    const int slot = first + __popc(holders & ((1U << lane_id()) - 1));
    set[place] = slot;
    sources[slot] = source;
  }
}

// For one warp. A quad starts with the fullest row left, and takes those that add the fewest taps. So the
// quads also come roughly by length, and those of one warp end together.
__device__ __forceinline__ void form_quads(const uint32_t* row_taps, int* places, TileEdges& edges) {
  constexpr int kRowsPerLane = kRowsPerTile / 32;
  constexpr unsigned kTaken = ~0U;
  uint32_t masks[kRowsPerLane];
  unsigned ranks[kRowsPerLane];
#pragma unroll
  for (int held = 0; held < kRowsPerLane; ++held) {
    const int row = held * 32 + lane_id();
    masks[held] = row_taps[row];
    ranks[held] = __popc(~masks[held]) << 8 | row;
  }
  int steps = 0;
  for (int quad = 0; quad < kQuadsPerTile; ++quad) {
    uint32_t taps = 0;
#pragma unroll
    for (int member = 0; member < kRowsPerQuad; ++member) {
      unsigned best = kTaken;
#pragma unroll
      for (int held = 0; held < kRowsPerLane; ++held) {
        const unsigned added = member == 0 ? 0 : __popc(masks[held] & ~taps);
        best = min(best, added << 16 | ranks[held]);
      }
      const int row = static_cast<int>(warp_min(best) & 0xFF);
      taps |= row_taps[row];
#pragma unroll
      for (int held = 0; held < kRowsPerLane; ++held) {
        if (row == held * 32 + lane_id()) ranks[held] = kTaken;
      }
      if (lane_id() == 0) places[row] = quad * kRowsPerQuad + member;
    }
    if (lane_id() == 0) edges.quads[quad] = {{}, taps, {}, steps, __popc(taps)};
    steps += __popc(taps);
  }
  if (lane_id() == 0)
    edges.used_bytes = static_cast<int>(offsetof(TileEdges, steps) + steps * sizeof(QuadStep));
}

// A thread for each row.
__global__ void __launch_bounds__(kRowsPerTile)
    build_tiles_kernel(Table table, const int4* sorted_keys, EdgeTile* tiles) {
  __shared__ int set[kSetSize];
  __shared__ uint32_t row_taps[kRowsPerTile];
  __shared__ int places[kRowsPerTile];
  __shared__ TileEdges edges;
  EdgeTile& tile = tiles[blockIdx.x];
  const int64_t item = thread_item();
  int row = -1;
  if (item < table.rows) row = sorted_keys != nullptr ? sorted_keys[item].w : static_cast<int>(item);

  int entries[kMostTiledTaps];
  uint32_t taps = 0;
#pragma unroll
  for (int tap = 0; tap < kMostTiledTaps; ++tap) {
    entries[tap] = row >= 0 && tap < table.taps ? __ldg(table.entries + int64_t{tap} * table.rows + row) : -1;
    if (entries[tap] >= 0) taps |= 1U << tap;
  }
  row_taps[threadIdx.x] = taps;
  for (int place = threadIdx.x; place < kSetSize; place += kRowsPerTile) set[place] = -1;
  for (int slot = threadIdx.x; slot < kEagerSlots; slot += kRowsPerTile) tile.sources[slot] = -1;
  if (threadIdx.x == 0) edges.slots = kSlotsPerCopy;
  __syncthreads();

#pragma unroll
  for (int& entry : entries) {
    if (entry >= 0) entry = add_to_set(set, entry);
  }
  __syncthreads();
  number_sources(set, edges.slots, tile.sources);
  if (warp_id() == 0) form_quads(row_taps, places, edges);
  __syncthreads();

  const int filler = edges.slots + threadIdx.x;
  if (filler < round_up(edges.slots, int{kSlotsPerCopy})) tile.sources[filler] = 0;
  Quad& quad = edges.quads[places[threadIdx.x] / kRowsPerQuad];
  const int member = places[threadIdx.x] % kRowsPerQuad;
  quad.rows[member] = row;
  quad.edges[member] = static_cast<uint8_t>(__popc(taps));
  const uint32_t quad_taps = quad.taps;
  auto* slot = reinterpret_cast<uint16_t*>(edges.steps + quad.first_step) + member;
#pragma unroll
  for (int tap = 0; tap < kMostTiledTaps; ++tap) {
    if ((quad_taps >> tap & 1) == 0) continue;
    *slot = static_cast<uint16_t>(entries[tap] >= 0 ? set[entries[tap]] : 0);
    slot += kRowsPerQuad;
  }
  __syncthreads();
  for (int piece = threadIdx.x; piece * 16 < edges.used_bytes; piece += kRowsPerTile) {
    reinterpret_cast<uint4*>(&tile.edges)[piece] = reinterpret_cast<const uint4*>(&edges)[piece];
  }
}

}  // namespace

size_t edge_tile_scratch_bytes(int rows) { return bytes_taken<MortonSort>(rows); }

void build_edge_tiles(const Table& table, const int4* coords, EdgeTile* tiles, void* scratch,
                      cudaStream_t stream) {
  if (table.rows == 0) return;
  const int4* sorted_keys = nullptr;
  if (coords != nullptr) {
    Arena arena(scratch);
    const MortonSort sort(arena, table.rows);
    launch(morton_keys_kernel, grid_for(table.rows), stream, RowSet{coords, table.rows}, sort.keys,
           sort.tally);
    sort_rows({sort.keys, sort.tally, table.rows, sort.sorted}, sort.scratch, stream);
    sorted_keys = sort.sorted;
  }
  launch(build_tiles_kernel, grid_for(table.rows, kRowsPerTile), stream, table, sorted_keys, tiles);
}

}  // namespace latticebench::kernels
