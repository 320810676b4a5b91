#include "kernels/map/schedule.hpp"

#include <algorithm>
#include <bitset>
#include <vector>

#include "kernels/map/brick_search.cuh"
#include "kernels/map/tile_writer.cuh"

namespace latticebench::kernels {
namespace {

static_assert(kSearchThreads == kTileWriterThreads);

template <class Search>
__global__ __launch_bounds__(kSearchThreads, kSearchBlocks) void write_tiles(Lookup lookup, BrickIndex index,
                                                                             RowOrder order,
                                                                             Schedule schedule) {
  await_previous_kernel();
  const int position = static_cast<int>(thread_item());
  int row = -1;
  if (position < schedule.rows)
    row = order.rows != nullptr ? order.rows[blockIdx.y * schedule.rows + position] : position;
  TileWriter writer(schedule, row);
  const Search search(lookup, index, row);
  for_words(search, [&](int first_tap) {
    int found[32];
    const uint32_t mask = find_sources(search, index, first_tap, found);
    const uint32_t steps = writer.add_steps(first_tap, mask & taps_of_split(first_tap, schedule.max_steps));
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      if (i < tap_count(search) && (steps >> i & 1) != 0) writer.add_source(found[i]);
    }
  });
  writer.finish();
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
  with_search(lookup, [&](auto search) {
    launch_early(write_tiles<typename decltype(search)::Type>, TileWriter::grid(schedule), stream, lookup,
                 sources, order, schedule);
  });
  // Unsorted tiles are of much the same length, and neighbours in the queue share their inputs.
  if (order.rows != nullptr) queue_longest_tiles_first(schedule, order.chunk_rows, stream);
}

void queue_longest_tiles_first(const Schedule& schedule, int chunk_rows, cudaStream_t stream) {
  const int chunk_tiles = schedule.splits > 1 ? schedule.tiles : chunk_rows / schedule.tile_rows;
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
