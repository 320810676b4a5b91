#pragma once

#include "kernels/map/schedule.hpp"

namespace latticebench::kernels {

constexpr int kMostBundleTaps = 9;

// A schedule of 64-row tiles, each of whose splits is a bundle: a few taps that are summed together.
struct TapBundles {
  const uint16_t* masks = nullptr;  // by tile: the bundle's taps that it has
  int width = 1;
  int taps = 0;  // of all bundles
  int rows = 0;
};

// What a weight gradient sums over, tap by tap. An item of the lists is either one pair of rows or, over a
// tile schedule, a group of kGroupRows of them with gaps: then x counts groups of `sources`, and y of
// `targets`.
struct TapEdges {
  PairLists lists;  // in ascending order of y
  int columns = 0;  // every y is below this
  const int32_t* sources = nullptr;
  const int32_t* targets = nullptr;

  // If given, a list stands for a bundle of `columns` tiles, and only its length is kept: the groups to read.
  TapBundles bundles{};

  __host__ __device__ int taps() const { return bundles.taps > 0 ? bundles.taps : lists.taps; }
  __host__ __device__ int item_pairs() const { return sources != nullptr ? kGroupRows : 1; }
};

// The groups that an unsplit schedule multiplies for each tap. Its tiles are whole groups.
struct GroupLists {
  Schedule schedule;
  int taps = 0;
  int groups = 0;
  int32_t* table = nullptr;  // [taps, groups]: the item's x, or -1
  int2* items = nullptr;
  int32_t* starts = nullptr;
  char* scratch = nullptr;

  TapEdges edges() const {
    return {{items, starts, taps, taps * groups}, groups, schedule.sources, schedule.targets};
  }
};

GroupLists lay_out_group_lists(const Schedule& schedule, int taps, Arena& arena);
void build_group_lists(const GroupLists& lists, cudaStream_t stream);

struct BundleLists {
  Schedule schedule;
  int taps = 0;
  uint16_t* masks = nullptr;
  int32_t* starts = nullptr;

  TapEdges edges() const {
    return {{nullptr, starts, schedule.splits, schedule.tiles * (schedule.max_steps + 1)},
            schedule.tiles / schedule.splits,
            schedule.sources,
            schedule.targets,
            {masks, schedule.max_steps, taps, schedule.rows}};
  }
};

BundleLists lay_out_bundle_lists(const Schedule& schedule, int taps, Arena& arena);
void build_bundle_lists(const BundleLists& lists, cudaStream_t stream);

}  // namespace latticebench::kernels
