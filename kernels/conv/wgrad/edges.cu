#include "kernels/conv/wgrad/edges.hpp"

#include "kernels/common/warp.cuh"
#include "kernels/map/fill.hpp"
#include "kernels/map/pairs.hpp"

namespace latticebench::kernels {
namespace {

// A thread per step of a tile.
__global__ void tabulate_groups(GroupLists lists) {
  await_previous_kernel();
  const Schedule& schedule = lists.schedule;
  const int slot = static_cast<int>(thread_item());
  const int tile = slot / schedule.max_steps;
  if (tile >= schedule.tiles || slot % schedule.max_steps >= schedule.lengths[tile].y) return;
  const uint32_t word = schedule.steps[slot];
  const int per_tile = schedule.tile_rows / kGroupRows;
  for (int group = 0; group < per_tile; ++group) {
    if ((step_groups(word) >> group & 1) == 0) continue;
    lists.table[step_tap(word) * lists.groups + tile * per_tile + group] = slot * per_tile + group;
  }
}

// A thread per tile of the bundle blockIdx.y.
__global__ void measure_bundles(BundleLists lists) {
  await_previous_kernel();
  const Schedule& schedule = lists.schedule;
  const int bundle = blockIdx.y;
  const int bundle_tiles = schedule.tiles / schedule.splits;
  unsigned mask = 0;
  if (thread_item() < bundle_tiles) {
    const int tile = bundle * bundle_tiles + static_cast<int>(thread_item());
    for (int step = 0; step < schedule.lengths[tile].y; ++step) {
      const uint32_t word = schedule.steps[tile * schedule.max_steps + step];
      if (step_groups(word) != 0) mask |= 1U << (step_tap(word) - bundle * schedule.max_steps);
    }
    lists.masks[tile] = static_cast<uint16_t>(mask);
  }
  const int groups = static_cast<int>(warp_sum(mask == 0 ? 0 : 1 + __popc(mask)));
  for (int later = bundle + 1 + lane_id(); later <= schedule.splits; later += 32)
    atomicAdd(&lists.starts[later], groups);
}

}  // namespace

GroupLists lay_out_group_lists(const Schedule& schedule, int taps, Arena& arena) {
  GroupLists lists{schedule, taps, schedule.tiles * (schedule.tile_rows / kGroupRows)};
  const size_t entries = static_cast<size_t>(taps) * lists.groups;
  lists.table = arena.take<int32_t>(entries);
  lists.items = arena.take<int2>(entries);
  lists.starts = arena.take<int32_t>(taps + 1);
  lists.scratch = arena.take<char>(pair_scratch_bytes());
  return lists;
}

void build_group_lists(const GroupLists& lists, cudaStream_t stream) {
  const int entries = lists.taps * lists.groups;
  fill_words(lists.table, entries, ~0U, stream);
  launch_early(tabulate_groups, grid_for(int64_t{lists.schedule.tiles} * lists.schedule.max_steps), stream,
               lists);
  build_pair_lists({lists.table, lists.groups, lists.taps}, lists.items, lists.starts, entries, lists.scratch,
                   stream);
}

BundleLists lay_out_bundle_lists(const Schedule& schedule, int taps, Arena& arena) {
  return {schedule, taps, arena.take<uint16_t>(schedule.tiles), arena.take<int32_t>(schedule.splits + 1)};
}

void build_bundle_lists(const BundleLists& lists, cudaStream_t stream) {
  const Schedule& schedule = lists.schedule;
  fill_words(lists.starts, schedule.splits + 1, 0, stream);
  Grid grid = grid_for(schedule.tiles / schedule.splits);
  grid.blocks.y = schedule.splits;
  launch_early(measure_bundles, grid, stream, lists);
}

}  // namespace latticebench::kernels
