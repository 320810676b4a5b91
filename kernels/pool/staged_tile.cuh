#pragma once

#include "kernels/common/barrier.cuh"
#include "kernels/common/channels.cuh"
#include "kernels/common/warp.cuh"
#include "kernels/pool/tiles.hpp"

// A block takes one slab of a tile's rows: threadIdx.x runs over the slab's packs, and threadIdx.y over as
// many values as there are quads. Its shared memory holds the tile's edges, the staged slots, and then
// whatever the kernel adds.
namespace latticebench::kernels {

constexpr int kPackBytes = 16;
constexpr int kMostTileThreads = kQuadsPerTile * kSlabBytes / kPackBytes;

// The widest that divides a row.
__host__ __device__ inline int slab_bytes_of(size_t row_bytes) {
  return row_bytes % kSlabBytes == 0 ? kSlabBytes : kSlabBytes / 2;
}

// The slabs run along x, so that they share a tile in L2. The tiles take y and z.
inline Grid tile_grid(const EdgeTiles& tiles, size_t row_bytes, int added_slots = 0) {
  constexpr int kMostAlongY = 65535;
  const int slab_bytes = slab_bytes_of(row_bytes);
  const int layers = tiles.count / kMostAlongY + 1;
  return {dim3(static_cast<unsigned>(row_bytes / slab_bytes), ceil_div(tiles.count, layers), layers),
          dim3(slab_bytes / kPackBytes, kQuadsPerTile),
          tile_shared_bytes(tiles.staged_slots + added_slots, slab_bytes)};
}

// May be past the last tile.
__device__ __forceinline__ int grid_tile() { return blockIdx.z * gridDim.y + blockIdx.y; }

// The first of this thread's pack.
template <class T>
__device__ __forceinline__ int slab_channel() {
  return (blockIdx.x * blockDim.x + threadIdx.x) * kPackWidth<T>;
}

__device__ __forceinline__ uint32_t tile_memory() {
  extern __shared__ __align__(kSlabBytes) uint4 staged_memory[];
  return shared_address(staged_memory);
}

__device__ __forceinline__ const TileEdges& staged_edges() {
  return shared_object<const TileEdges>(tile_memory());
}

__device__ __forceinline__ uint32_t step_address(int step) {
  return shared_address(staged_edges().steps + step);
}

// Volatile, or the compiler puts off reading a step ahead until it is needed.
__device__ __forceinline__ QuadStep load_step(uint32_t address) {
  QuadStep step;
  asm volatile("ld.volatile.shared.v2.u32 {%0, %1}, [%2];" : "=r"(step.x), "=r"(step.y) : "r"(address));
  return step;
}

__device__ __forceinline__ uint32_t slot_address(int slot, int slab_bytes) {
  return tile_memory() + kStagedEdgeBytes + slot * slab_bytes;
}

// Starts to copy a tile's edges, and this thread's column of its sources.
template <class T>
__device__ __forceinline__ void stage_tile(const EdgeTile& tile, int staged_slots, int slab_bytes,
                                           const Column<const T>& column) {
  constexpr int kSlotsPerRound = kSlotsPerCopy * kQuadsPerTile;
  constexpr int kEagerRounds = kEagerSlots / kSlotsPerRound;
  const int4* const own_sources = reinterpret_cast<const int4*>(tile.sources) + threadIdx.y;
  int4 sources[kEagerRounds];
#pragma unroll
  for (int round = 0; round < kEagerRounds; ++round)
    sources[round] = __ldg(own_sources + round * kQuadsPerTile);
  const int used_bytes = __ldg(&tile.edges.used_bytes);
  const int end = min(__ldg(&tile.edges.slots), staged_slots);

  const int own_slot = kSlotsPerCopy * threadIdx.y;
  const auto copy = [&](int round, int4 rows) {
    uint32_t target = slot_address(round * kSlotsPerRound + own_slot, slab_bytes) + threadIdx.x * kPackBytes;
    const int each[] = {rows.x, rows.y, rows.z, rows.w};
#pragma unroll
    for (const int row : each) {
      copy_or_zero(target, column.at(row), true);
      target += slab_bytes;
    }
  };
#pragma unroll
  for (int round = 0; round < kEagerRounds; ++round) {
    // A test of the row, and not of `end`, keeps the compiler from putting off its load.
    if (sources[round].x >= 0 && round * kSlotsPerRound + own_slot < staged_slots)
      copy(round, sources[round]);
  }
#pragma unroll 1
  for (int round = kEagerRounds; round * kSlotsPerRound + own_slot < end; ++round) {
    copy(round, __ldg(own_sources + round * kQuadsPerTile));
  }
#pragma unroll 1
  for (int byte = (threadIdx.y * blockDim.x + threadIdx.x) * kPackBytes; byte < used_bytes;
       byte += kQuadsPerTile * slab_bytes) {
    copy_or_zero(tile_memory() + byte, reinterpret_cast<const char*>(&tile.edges) + byte, true);
  }
}

__device__ __forceinline__ void await_staging() {
  commit_copies();
  await_copies<0>();
  __syncthreads();
}

__device__ __forceinline__ uint32_t slot_of(QuadStep step, int member) {
  const uint32_t pair = member < 2 ? step.x : step.y;
  return member % 2 == 0 ? pair & 0xFFFF : pair >> 16;
}

__device__ __forceinline__ bool has_edge(QuadStep step, int member) {
  // Left to itself, the compiler takes three instructions to test a word's lower half.
  uint32_t bits;
  asm("and.b32 %0, %1, %2;"
      : "=r"(bits)
      : "r"(member < 2 ? step.x : step.y), "r"(0xFFFFU << member % 2 * 16));
  return bits != 0;
}

// One column of a staged tile's sources.
template <class T, int kWidth>
struct StagedColumn {
  using Loaded = Stored<T, kWidth>;

  __device__ bool is_whole() const { return staged_edges().slots <= staged_slots; }

  // One instruction picks the slot's half of the word, scales it and adds the base.
  __device__ const Loaded& staged(QuadStep step, int member) const {
    return shared_object<const Loaded>(
        __dp2a_lo(member < 2 ? step.x : step.y, slab_bytes << member % 2 * 8, first_address));
  }

  __device__ Loaded load(QuadStep step, int member) const {
    const Loaded* values = &staged(step, member);
    const int slot = static_cast<int>(slot_of(step, member));
    if (slot >= staged_slots) values = reinterpret_cast<const Loaded*>(global.at(__ldg(tile.sources + slot)));
    return *values;
  }

  const EdgeTile& tile;
  int staged_slots;
  uint32_t slab_bytes;
  uint32_t first_address;  // in slot 0
  Column<const T> global;
};

// For kernels on a tile_grid, in which a thread folds one pack of one quad.
template <class T>
class QuadWalk {
 public:
  static constexpr int kWidth = kPackBytes / sizeof(T);
  using Loaded = Stored<T, kWidth>;

  // Starts the copies. The quad and its steps are there after await_staging().
  __device__ QuadWalk(const EdgeTiles& tiles, const void* features, int channels)
      : slab_bytes_(slab_bytes_of(sizeof(T) * channels)),
        column_{tiles.tiles[grid_tile()], tiles.staged_slots, slab_bytes(), pack_address(0),
                Column<const T>(features, channels, slab_channel<T>())} {
    stage_tile(column_.tile, tiles.staged_slots, slab_bytes(), column_.global);
  }

  __device__ uint32_t slab_bytes() const { return slab_bytes_; }
  __device__ uint32_t pack_address(int slot) const {
    return slot_address(slot, slab_bytes()) + threadIdx.x * kPackBytes;
  }

  // The longest quads come first, so blocks take turns at which scheduler gets them.
  __device__ static const Quad& quad() {
    return staged_edges().quads[(threadIdx.y + blockIdx.y * 8) % kQuadsPerTile];
  }

  __device__ bool is_whole() const { return column_.is_whole(); }

  // Calls add(loaded) for each step of a whole tile, in tap order. A row without the edge has loaded slot 0.
  // The warp stays together: its shorter quads end with steps that have no edges.
  template <class AddStep>
  __device__ void for_each_warp_step(AddStep add) const {
    const uint32_t no_step = shared_address(&staged_edges().no_step);
    uint32_t next = step_address(quad().first_step);
    const uint32_t end = next + quad().steps * sizeof(QuadStep);
    QuadStep ahead = load_step(next < end ? next : no_step);
#pragma unroll 1
    for (int left = warp_uniform(quad().steps); left > 0; --left) {
      Loaded loaded[kRowsPerQuad];
#pragma unroll
      for (int member = 0; member < kRowsPerQuad; ++member) loaded[member] = column_.staged(ahead, member);
      next += sizeof(QuadStep);
      ahead = load_step(next < end ? next : no_step);
      add(loaded);
    }
  }

  // Calls add(loaded, step) for the quad's own steps, in any tile.
  template <class AddStep>
  __device__ void for_each_step(AddStep add) const {
    const uint32_t end = step_address(quad().first_step + quad().steps);
#pragma unroll 1
    for (uint32_t next = step_address(quad().first_step); next != end; next += sizeof(QuadStep)) {
      const QuadStep step = load_step(next);
      Loaded loaded[kRowsPerQuad];
#pragma unroll
      for (int member = 0; member < kRowsPerQuad; ++member) loaded[member] = column_.load(step, member);
      add(loaded, step);
    }
  }

 private:
  uint32_t slab_bytes_;
  StagedColumn<T, kWidth> column_;
};

}  // namespace latticebench::kernels
