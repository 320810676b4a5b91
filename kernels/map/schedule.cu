#include "kernels/map/schedule.hpp"

#include <algorithm>
#include <bitset>
#include <vector>

#include "kernels/common/warp.cuh"
#include "kernels/map/brick_search.cuh"

namespace latticebench::kernels {
namespace {

constexpr int kShortestTile = 16;

// The taps first_tap + i that lie in [low, high), as bits i.
__device__ uint32_t taps_within(int first_tap, int low, int high) {
  const auto below = [&](int tap) {
    return static_cast<uint32_t>((uint64_t{1} << min(max(tap - first_tap, 0), 32)) - 1);
  };
  return below(high) & ~below(low);
}

// A thread per row of a tile; blockIdx.y is the split.
template <class Search>
__global__ __launch_bounds__(kSearchThreads, kSearchBlocks) void write_tiles(Lookup lookup, BrickIndex index,
                                                                             RowOrder order,
                                                                             Schedule schedule) {
  __shared__ uint32_t run_masks[kSearchThreads / kShortestTile];
  await_previous_kernel();
  const int height = schedule.tile_rows;
  const int position = static_cast<int>(thread_item());
  const int split_tiles = schedule.tiles / schedule.splits;
  const bool in_tile = position / height < split_tiles;
  const int tile = blockIdx.y * split_tiles + position / height;
  const int tile_row = position % height;
  const int split_first = blockIdx.y * schedule.rows;
  int row = -1;
  if (position < schedule.rows) row = order.rows != nullptr ? order.rows[split_first + position] : position;
  if (in_tile) schedule.targets[int64_t{tile} * height + tile_row] = row < 0 ? -1 : split_first + row;

  const Search search(lookup, index, row);
  uint32_t* const steps = schedule.steps + int64_t{tile} * schedule.max_steps;
  int32_t* const sources = opaque(schedule.sources + int64_t{tile} * schedule.max_steps * height + tile_row);
  const uint32_t* const tile_masks = run_masks + (threadIdx.x - tile_row) / kShortestTile;
  int length = 0;
  for_words(search, [&](int first_tap) {
    const uint32_t wanted =
        taps_within(first_tap, blockIdx.y * schedule.max_steps, (blockIdx.y + 1) * schedule.max_steps);
    int found[32];
    uint32_t mask = wanted & for_tap_word(search, first_tap, [&](int i, Place place) {
                      found[i] = place.exists() ? index.placed[place.index] : -1;
                    });
    mask = fold_lanes(mask, kShortestTile, [](unsigned a, unsigned b) { return a | b; });
    __syncthreads();
    if (threadIdx.x % kShortestTile == 0) run_masks[threadIdx.x / kShortestTile] = mask;
    __syncthreads();
    uint32_t tile_mask = 0;
#pragma unroll 4
    for (int run = 0; run < height / kShortestTile; ++run) tile_mask |= tile_masks[run];

#pragma unroll 1
    for (int i = tile_row; i < 32; i += height) {
      if ((tile_mask >> i & 1) == 0) continue;
      uint32_t groups = 0;
#pragma unroll 4
      for (int run = 0; run < height / kShortestTile; ++run) {
        groups |= (tile_masks[run] >> i & 1) << run * kShortestTile / kGroupRows;
      }
      steps[length + __popc(tile_mask & ((1U << i) - 1))] = groups << 16 | (first_tap + i);
    }
    unsigned at = length * height;
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      if (i >= tap_count(search) || (tile_mask >> i & 1) == 0) continue;
      sources[at] = found[i];
      at += height;
    }
    length += __popc(tile_mask);
  });
  if (!in_tile) return;
  if (length == 0) sources[0] = -1;
  if (tile_row != 0) return;
  if (length == 0) steps[0] = 0;
  schedule.lengths[tile] = schedule.queue[tile] = {tile, max(length, 1)};
}

// A counting sort of one chunk's tiles.
__global__ void queue_longest_first(Schedule schedule, int chunk_tiles) {
  __shared__ unsigned starts[32];
  if (threadIdx.x < 32) starts[threadIdx.x] = 0;
  __syncthreads();
  await_previous_kernel();
  const int first = blockIdx.x * chunk_tiles;
  const int end = min(first + chunk_tiles, schedule.tiles);
  const auto bin = [&](int2 entry) { return (schedule.max_steps - entry.y) * 32 / schedule.max_steps; };
  for (int tile = first + threadIdx.x; tile < end; tile += blockDim.x)
    atomicAdd(&starts[bin(schedule.lengths[tile])], 1);
  __syncthreads();
  if (threadIdx.x < 32) starts[threadIdx.x] = warp_prefix(starts[threadIdx.x]);
  __syncthreads();
  for (int tile = first + threadIdx.x; tile < end; tile += blockDim.x) {
    const int2 entry = schedule.lengths[tile];
    schedule.queue[first + atomicAdd(&starts[bin(entry)], 1)] = entry;
  }
}

__global__ void write_identity_tiles(Schedule schedule) {
  await_previous_kernel();
  const int row = static_cast<int>(thread_item());
  const int tile = row / schedule.tile_rows;
  if (tile >= schedule.tiles) return;
  schedule.targets[row] = schedule.sources[row] = row < schedule.rows ? row : -1;
  if (row % schedule.tile_rows != 0) return;
  const int groups = ceil_div(min(schedule.tile_rows, schedule.rows - row), kGroupRows);
  schedule.steps[tile] = ((1U << groups) - 1) << 16;
  schedule.lengths[tile] = schedule.queue[tile] = {tile, 1};
}

template <class T>
std::vector<T> download(const T* values, size_t count, cudaStream_t stream) {
  std::vector<T> host(count);
  check(cudaMemcpyAsync(host.data(), values, count * sizeof(T), cudaMemcpyDeviceToHost, stream),
        "reading a schedule");
  check(cudaStreamSynchronize(stream), "reading a schedule");
  return host;
}

}  // namespace

Schedule lay_out_schedule(int rows, int taps, int splits, int tile_rows, Arena& arena) {
  Schedule schedule{rows, splits, tile_rows, splits * ceil_div(rows, tile_rows), ceil_div(taps, splits)};
  const size_t tiles = schedule.tiles;
  schedule.queue = arena.take<int2>(tiles);
  schedule.targets = arena.take<int32_t>(tiles * tile_rows);
  schedule.steps = arena.take<uint32_t>(tiles * schedule.max_steps);
  schedule.sources = arena.take<int32_t>(tiles * schedule.max_steps * tile_rows);
  schedule.lengths = arena.take<int2>(tiles);
  return schedule;
}

void build_schedule(const Lookup& lookup, const BrickIndex& sources, const RowOrder& order,
                    const Schedule& schedule, cudaStream_t stream) {
  if (schedule.tiles == 0) return;
  Grid grid = grid_for(schedule.rows, kSearchThreads);
  grid.blocks.y = schedule.splits;
  with_search(lookup, [&](auto search) {
    launch_early(write_tiles<typename decltype(search)::Type>, grid, stream, lookup, sources, order,
                 schedule);
  });
  // Unsorted tiles are of much the same length, and neighbours in the queue share their inputs.
  if (order.rows == nullptr) return;
  const int chunk_tiles = schedule.splits > 1 ? schedule.tiles : order.chunk_rows / schedule.tile_rows;
  launch_early(queue_longest_first, {ceil_div(schedule.tiles, chunk_tiles), 1024}, stream, schedule,
               chunk_tiles);
}

void build_identity_schedule(const Schedule& schedule, cudaStream_t stream) {
  launch_early(write_identity_tiles, grid_for(int64_t{schedule.tiles} * schedule.tile_rows), stream,
               schedule);
}

int64_t multiplied_rows(const Schedule& schedule, cudaStream_t stream) {
  const std::vector<int2> lengths = download(schedule.lengths, schedule.tiles, stream);
  const std::vector<uint32_t> steps = download(schedule.steps, lengths.size() * schedule.max_steps, stream);
  int64_t groups = 0;
  for (const int2 tile : lengths) {
    for (int step = 0; step < tile.y; ++step) {
      groups += std::bitset<16>(step_groups(steps[size_t{1} * tile.x * schedule.max_steps + step])).count();
    }
  }
  return groups * std::min(schedule.tile_rows, kGroupRows);
}

}  // namespace latticebench::kernels
