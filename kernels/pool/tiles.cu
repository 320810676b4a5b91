#include "kernels/common/warp.cuh"
#include "kernels/pool/curve_order.hpp"
#include "kernels/pool/tiles.hpp"

// A block builds a tile, with a thread for each row.
namespace latticebench::kernels {
namespace {

constexpr int kSetBits = 12;
constexpr int kSetSize = 1 << kSetBits;
static_assert(kSetSize > kRowsPerTile * kMostTiledTaps);

using RowEntries = int[kMostTiledTaps];

// Replaces each source by its place in the set. Returns the taps whose sources were new to it.
__device__ __forceinline__ uint32_t add_to_set(int* set, RowEntries& entries) {
  constexpr int kTapsInFlight = 9;
  static_assert(kMostTiledTaps % kTapsInFlight == 0);
  const auto home = [](int source) { return source * 0x9E3779B1U >> (32 - kSetBits); };
  uint32_t new_taps = 0;
#pragma unroll
  for (int first = 0; first < kMostTiledTaps; first += kTapsInFlight) {
    int found[kTapsInFlight];
#pragma unroll
    for (int index = 0; index < kTapsInFlight; ++index) {
      const int source = entries[first + index];
      found[index] = source >= 0 ? atomicCAS(set + home(source), -1, source) : -1;
    }
#pragma unroll
    for (int index = 0; index < kTapsInFlight; ++index) {
      const int source = entries[first + index];
      unsigned place = home(source);
      int held = found[index];
      while (held != -1 && held != source) {
        place = (place + 1) % kSetSize;
        held = atomicCAS(set + place, -1, source);
      }
      if (held != source) new_taps |= 1U << (first + index);
      entries[first + index] = static_cast<int>(place);
    }
  }
  return opaque(new_taps);
}

// Replaces the sources that this thread added by slots. Which ones is left to chance, and changes no result.
__device__ __forceinline__ void number_sources(int* set, const RowEntries& places, uint32_t new_taps,
                                               int& slots, int32_t* sources) {
  int slot = atomicAdd(&slots, __popc(new_taps));
#pragma unroll
  for (int tap = 0; tap < kMostTiledTaps; ++tap) {
    if ((new_taps >> tap & 1) == 0) continue;
    sources[slot] = set[places[tap]];
    set[places[tap]] = slot++;
  }
}

// Rows that are close in this order have much the same taps.
__device__ __forceinline__ uint32_t likeness_key(uint32_t taps) { return taps >> 2 << 7 | threadIdx.x; }

__device__ __forceinline__ int count_below(const uint32_t (&keys)[kRowsPerTile], uint32_t key) {
  int below = 0;
#pragma unroll 8
  for (const uint32_t other : keys) below += other < key;
  return below;
}

struct Membership {
  uint32_t quad_taps;
  int place;  // counts through the quads' members
};

// Groups a warp's rows. A quad starts with the fullest row left, and takes those that add the fewest taps.
__device__ __forceinline__ Membership form_quads(uint32_t taps) {
  constexpr unsigned kTaken = ~0U;
  unsigned rank = __popc(~taps) << 8 | lane_id();
  Membership own{0, -1};
#pragma unroll 1
  for (int first = 0; first < 32; first += kRowsPerQuad) {
    uint32_t quad_taps = 0;
#pragma unroll
    for (int member = 0; member < kRowsPerQuad; ++member) {
      const unsigned bid = member == 0 ? rank : __popc(taps & ~quad_taps) << 16 | rank;
      const unsigned best = warp_min(bid);
      quad_taps |= __shfl_sync(kFullWarp, taps, best % 32);
      if (bid == best) rank = kTaken, own.place = first + member;
    }
    if (own.place >= first) own.quad_taps = quad_taps;
  }
  own.place += threadIdx.x - lane_id();
  return own;
}

__global__ void __launch_bounds__(kRowsPerTile, 6)
    build_tiles_kernel(Table table, const uint2* order, EdgeTile* tiles) {
  __shared__ alignas(16) int set[kSetSize];
  __shared__ alignas(16) uint32_t keys[kRowsPerTile];
  __shared__ uint32_t sorted_taps[kRowsPerTile];
  __shared__ Membership memberships[kRowsPerTile];
  __shared__ alignas(16) int quad_steps[kQuadsPerTile];
  __shared__ TileEdges edges;
  EdgeTile& tile = tiles[blockIdx.x];
  const int row = thread_item() < table.rows ? static_cast<int>(order[thread_item()].y) : -1;

  RowEntries entries;
  const int own_taps = opaque(row >= 0 ? table.taps : 0);
  const int32_t* entry = table.entries + row;
#pragma unroll
  for (int tap = 0; tap < kMostTiledTaps; ++tap, entry = opaque(entry + table.rows))
    entries[tap] = tap < own_taps ? __ldg(entry) : -1;
#pragma unroll
  for (int first = 0; first < kSetSize / 4; first += kRowsPerTile)
    reinterpret_cast<int4*>(set)[first + threadIdx.x] = {-1, -1, -1, -1};
#pragma unroll
  for (int first = 0; first < kEagerSlots; first += kRowsPerTile) tile.sources[first + threadIdx.x] = -1;
  if (threadIdx.x == 0) edges.slots = kSlotsPerCopy, edges.no_step = {};
  uint32_t taps = 0;
#pragma unroll
  for (int tap = 0; tap < kMostTiledTaps; ++tap) taps |= entries[tap] >= 0 ? 1U << tap : 0;
  // Or the compiler keeps each bit in a register of its own.
  taps = opaque(taps);
  keys[threadIdx.x] = likeness_key(taps);
  __syncthreads();

  const uint32_t new_taps = add_to_set(set, entries);
  const int sorted_place = count_below(keys, likeness_key(taps));
  sorted_taps[sorted_place] = taps;
  __syncthreads();

  number_sources(set, entries, new_taps, edges.slots, tile.sources);
  const Membership formed = form_quads(sorted_taps[threadIdx.x]);
  memberships[threadIdx.x] = formed;
  if (formed.place % kRowsPerQuad == 0) quad_steps[formed.place / kRowsPerQuad] = __popc(formed.quad_taps);
  __syncthreads();

  const int filler = edges.slots + threadIdx.x;
  if (filler < round_up(edges.slots, int{kSlotsPerCopy})) tile.sources[filler] = 0;
  const Membership own = memberships[sorted_place];
  const int steps = __popc(own.quad_taps);
  const int member = own.place % kRowsPerQuad;
  int quads_before = 0, first_step = 0;
#pragma unroll
  for (int other = 0; other < kQuadsPerTile; ++other) {
    if (quad_steps[other] + (other < own.place / kRowsPerQuad) > steps) {
      ++quads_before;
      first_step += quad_steps[other];
    }
  }
  Quad& quad = edges.quads[quads_before];
  quad.rows[member] = row;
  quad.edges[member] = static_cast<uint8_t>(__popc(taps));
  if (member == 0) {
    quad.taps = own.quad_taps;
    quad.first_step = first_step;
    quad.steps = steps;
    if (quads_before == kQuadsPerTile - 1)
      edges.used_bytes =
          static_cast<int>(offsetof(TileEdges, steps) + (first_step + steps) * sizeof(QuadStep));
  }
  auto* slot = reinterpret_cast<uint16_t*>(edges.steps + first_step) + member;
#pragma unroll
  for (int tap = 0; tap < kMostTiledTaps; ++tap) {
    if ((own.quad_taps >> tap & 1) == 0) continue;
    *slot = static_cast<uint16_t>((taps >> tap & 1) != 0 ? set[entries[tap]] : 0);
    slot += kRowsPerQuad;
  }
  __syncthreads();
#pragma unroll 1
  for (int piece = threadIdx.x; piece * 16 < edges.used_bytes; piece += kRowsPerTile) {
    reinterpret_cast<uint4*>(&tile.edges)[piece] = reinterpret_cast<const uint4*>(&edges)[piece];
  }
}

}  // namespace

size_t edge_tile_scratch_bytes(int rows) { return curve_order_scratch_bytes(rows); }

void build_edge_tiles(const Table& table, const int4* coords, EdgeTile* tiles, void* scratch,
                      cudaStream_t stream) {
  if (table.rows == 0) return;
  const uint2* order = order_along_curve({coords, table.rows}, scratch, stream);
  launch(build_tiles_kernel, grid_for(table.rows, kRowsPerTile), stream, table, order, tiles);
}

}  // namespace latticebench::kernels
