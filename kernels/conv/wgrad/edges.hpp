#pragma once

#include "kernels/map/schedule.hpp"

namespace lb::kernels {

// What a weight gradient sums over, tap by tap. An item of the lists is either one pair of rows or, over a
// tile schedule, a group of kGroupRows of them with gaps: then x counts groups of `sources`, and y of
// `targets`.
struct TapEdges {
  PairLists lists;  // in ascending order of y
  int columns = 0;  // every y is below this
  const int32_t* sources = nullptr;
  const int32_t* targets = nullptr;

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

}  // namespace lb::kernels
