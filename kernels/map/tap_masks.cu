#include "kernels/common/warp.cuh"
#include "kernels/map/brick_search.cuh"
#include "kernels/map/fill.hpp"
#include "kernels/map/tap_masks.hpp"

namespace lb::kernels {
namespace {

template <class Search>
__device__ __forceinline__ uint32_t taps_present(const Search& search, int first_tap) {
  uint32_t word = 0;
  for_tap_word(search, first_tap, [&](int i, int place) { word |= (place >= 0 ? 1U : 0U) << i; });
  return word;
}

__device__ __forceinline__ uint32_t taps_present(const NearSearch<3>& search, int /*first_tap*/) {
  return search.tap_mask();
}

// blockIdx.y is the split.
template <class Search>
__global__ __launch_bounds__(kSearchThreads) void find_masks(Lookup lookup, BrickIndex index, MaskShape shape,
                                                             uint32_t* masks, unsigned* frequencies) {
  __shared__ unsigned counts[32];
  if (threadIdx.x < 32) counts[threadIdx.x] = 0;
  __syncthreads();
  await_previous_kernel();
  const int row = static_cast<int>(thread_item());
  const bool present = row < lookup.queries.count;
  const Search search(lookup, index, present ? row : -1);
  const int split_first = blockIdx.y * shape.taps_per_split;
  uint32_t mask = 0;
  for (int first_tap = 0; first_tap < tap_count(search); first_tap += 32) {
    uint32_t word = taps_present(search, first_tap);
    if (tap_count(search) <= 32) {
      mask = static_cast<uint32_t>(uint64_t{word} >> split_first & ((uint64_t{1} << shape.bits) - 1));
      break;
    }
    for (; word != 0; word &= word - 1) {
      const int tap = first_tap + __ffs(word) - 1 - split_first;
      if (tap >= 0 && tap < shape.taps_per_split) mask |= 1U << tap / shape.taps_per_bit;
    }
  }
  if (present) masks[int64_t{blockIdx.y} * lookup.queries.count + row] = mask;
  if (frequencies == nullptr) return;
  atomicAdd(&counts[lane_id()], __popc(transpose_bits(mask)));
  __syncthreads();
  if (threadIdx.x < 32) atomicAdd(&frequencies[blockIdx.y * 32 + threadIdx.x], counts[threadIdx.x]);
}

}  // namespace

void find_tap_masks(const Lookup& lookup, const BrickIndex& sources, const MaskShape& shape, uint32_t* masks,
                    unsigned* frequencies, cudaStream_t stream) {
  if (frequencies != nullptr) fill_words(frequencies, 32 * shape.splits, 0, stream);
  Grid grid = grid_for(lookup.queries.count, kSearchThreads);
  grid.blocks.y = shape.splits;
  with_search(lookup, [&](auto search) {
    launch_early(find_masks<typename decltype(search)::Type>, grid, stream, lookup, sources, shape, masks,
                 frequencies);
  });
}

}  // namespace lb::kernels
