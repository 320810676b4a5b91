#pragma once

#include "kernels/common/channels.cuh"
#include "kernels/map/layouts.hpp"

// Cuts each tap's pairs into tiles of one size, though the host does not know the counts. Tap t's tiles are
// numbered from starts[t] / size + t on, which leaves room for all of them and at most one number unused.
namespace latticebench::kernels {

inline int tile_number_bound(const PairLists& lists, int size) { return lists.capacity / size + lists.taps; }

struct TapTiles {
  int tap;
  int begin;  // of the tap's pairs
  int pairs;
  int first_number;
  int tiles;
};

__device__ __forceinline__ TapTiles tiles_of_tap(const PairLists& lists, int size, int tap) {
  const int begin = lists.starts[tap];
  const int pairs = lists.starts[tap + 1] - begin;
  return {tap, begin, pairs, begin / size + tap, pairs / size + (pairs % size != 0)};
}

// The tap whose numbers include `number`, by a 32-way search. The whole warp must call it.
__device__ __forceinline__ TapTiles tiles_around(const PairLists& lists, int size, int number) {
  int first = 0;
  for (int left = lists.taps; left > 1;) {
    const int step = ceil_div(left, 32);
    const int ahead = threadIdx.x % 32 * step;
    const bool reached = ahead < left && lists.starts[first + ahead] / size + first + ahead <= number;
    const int skipped = (__popc(__ballot_sync(kFullWarp, reached)) - 1) * step;
    first += skipped;
    left = min(step, left - skipped);
  }
  return tiles_of_tap(lists, size, first);
}

// As with_trainable_storage, for kernels in which tf32 goes to the tensor cores and float does not.
template <class Action>
void with_multiplicand(Dtype dtype, Action action) {
  if (dtype == Dtype::tf32) return action(Tf32{});
  with_trainable_storage(dtype, action);
}

}  // namespace latticebench::kernels
