#include "kernels/map/brick.hpp"

#include "kernels/common/warp.cuh"
#include "kernels/map/brick_search.cuh"

namespace latticebench::kernels {
namespace {

// Four to a row keeps probe chains short even if every row has a brick to itself.
constexpr int kSlotsPerRow = 4;

__global__ void clear_bricks(BrickIndex index) {
  await_previous_kernel();
  const int64_t row = thread_item();
  static_assert(kSlotsPerRow == 4);
  if (row < index.slot_count / kSlotsPerRow) reinterpret_cast<int4*>(index.slots)[row] = {-1, -1, -1, -1};
  if (row < index.rows.count) reinterpret_cast<int4*>(index.bricks)[row] = {};
  if (row == 0) *index.placed_count = 0;
}

__device__ __forceinline__ uint32_t claim_brick(const BrickIndex& index, int4 key, int row) {
  const Chain chain(index, key);
  for (uint32_t slot = chain.first;; slot = next_slot(slot, index.slot_count)) {
    const int earlier = atomicCAS(&index.slots[slot], -1, static_cast<int>(chain.tag) | row);
    if (earlier < 0) return row;
    const uint32_t owner = chain.owner_in(earlier);
    if (owner <= index.owner_mask && in_brick(index.rows.coords[owner], key)) return owner;
  }
}

// Rows in order come in runs of one brick, whose first lane does the atomics for all.
__global__ void claim_bricks(BrickIndex index) {
  constexpr int kLongestRun = 8;
  const int row = min(static_cast<int>(thread_item()), index.rows.count - 1);
  const int4 cell = settled(index.rows.coords[row]);
  const int4 key = brick_key(cell);
  const auto before = [](int value) { return __shfl_up_sync(kFullWarp, value, 1); };
  const bool leads = !same_row(key, {before(key.x), before(key.y), before(key.z), before(key.w)}) ||
                     lane_id() % kLongestRun == 0;
  const unsigned leaders = __ballot_sync(kFullWarp, leads);
  unsigned long long cells = 1ULL << brick_bit(cell);
#pragma unroll
  for (int distance = 1; distance < kLongestRun; distance *= 2) {
    const unsigned long long later = __shfl_down_sync(kFullWarp, cells, distance);
    if ((leaders >> lane_id() & (2U << distance) - 2) == 0) cells |= later;
  }
  await_previous_kernel();
  uint32_t owner = 0;
  if (leads && thread_item() < index.rows.count) {
    owner = claim_brick(index, key, row);
    atomicOr(&index.bricks[owner].cells, cells);
  }
  owner = __shfl_sync(kFullWarp, owner, 31 - __clz(static_cast<int>(leaders & (2U << lane_id()) - 1)));
  if (thread_item() < index.rows.count) index.owners[row] = owner;
}

__global__ void reserve_places(BrickIndex index) {
  __shared__ int block_count, block_first;
  if (threadIdx.x == 0) block_count = 0;
  __syncthreads();
  await_previous_kernel();
  const int row = static_cast<int>(thread_item());
  const int count = row < index.rows.count ? __popcll(index.bricks[row].cells) : 0;
  const int offset = count > 0 ? atomicAdd(&block_count, count) : 0;
  __syncthreads();
  if (threadIdx.x == 0) block_first = atomicAdd(index.placed_count, block_count);
  __syncthreads();
  if (count > 0) index.bricks[row].first = block_first + offset;
}

__global__ void place_rows(BrickIndex index) {
  const int row = static_cast<int>(thread_item());
  if (row >= index.rows.count) return await_previous_kernel();
  const Brick& brick = index.bricks[settled(index.owners[row])];
  const int in_brick = place_of(settled(brick.cells), 0, brick_bit(settled(index.rows.coords[row]))).index;
  await_previous_kernel();
  index.placed[brick.first + in_brick] = row;
}

template <class Search>
__global__ __launch_bounds__(kSearchThreads, kSearchBlocks) void write_table(Lookup lookup, BrickIndex index,
                                                                             int32_t* entries) {
  await_previous_kernel();
  const int row = static_cast<int>(thread_item());
  if (row >= lookup.queries.count) return;
  const Search search(lookup, index, row);
  for_words(search, [&](int first_tap) {
    int sources[32];
    find_sources(search, index, first_tap, sources);
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      if (first_tap + i < tap_count(search))
        entries[int64_t{first_tap + i} * lookup.queries.count + row] = sources[i];
    }
  });
}

}  // namespace

bool suits_bricks(const Lookup& lookup) {
  const Window& window = lookup.window;
  const auto is_near = [&](int int3::*axis) {
    const int reach = window.dilation.*axis * (window.kernel.*axis - 1);
    return window.kernel.*axis <= 8 && reach / (lookup.queries_are_coarse ? 1 : window.stride.*axis) <= 4;
  };
  return is_near(&int3::x) && is_near(&int3::y) && is_near(&int3::z);
}

BrickIndex lay_out_bricks(const RowSet& rows, Arena& arena) {
  BrickIndex index{rows, kSlotsPerRow * (static_cast<uint32_t>(rows.count) + 1)};
  while (index.owner_mask < static_cast<uint32_t>(rows.count)) index.owner_mask = 2 * index.owner_mask + 1;
  index.slots = arena.take<int32_t>(index.slot_count);
  index.bricks = arena.take<Brick>(rows.count);
  index.owners = arena.take<int32_t>(rows.count);
  index.placed = arena.take<int32_t>(rows.count);
  index.placed_count = arena.take<int32_t>(1);
  return index;
}

void build_bricks(const BrickIndex& index, cudaStream_t stream) {
  launch_early(clear_bricks, grid_for(index.slot_count / kSlotsPerRow), stream, index);
  launch_early(claim_bricks, grid_for(index.rows.count), stream, index);
  launch_early(reserve_places, grid_for(index.rows.count, 512), stream, index);
  launch_early(place_rows, grid_for(index.rows.count), stream, index);
}

void fill_table(const Lookup& lookup, const BrickIndex& sources, int32_t* entries, cudaStream_t stream) {
  with_search(lookup, [&](auto search) {
    launch_early(write_table<typename decltype(search)::Type>, grid_for(lookup.queries.count, kSearchThreads),
                 stream, lookup, sources, entries);
  });
}

size_t brick_scratch_bytes(const Lookup& lookup) {
  Arena arena;
  lay_out_bricks(lookup.sources, arena);
  return arena.bytes();
}

void build_table_by_bricks(const Lookup& lookup, int32_t* entries, void* scratch, cudaStream_t stream) {
  Arena arena(scratch);
  const BrickIndex index = lay_out_bricks(lookup.sources, arena);
  build_bricks(index, stream);
  fill_table(lookup, index, entries, stream);
}

}  // namespace latticebench::kernels
