#include "kernels/common/warp.cuh"
#include "kernels/map/brick_search.cuh"
#include "kernels/map/fill.hpp"
#include "kernels/map/tap_masks.hpp"

namespace latticebench::kernels {
namespace {

// Bit i is tap first_tap + i.
template <class Search>
__device__ __forceinline__ uint32_t taps_present(const Search& search, int first_tap) {
  return for_tap_word(search, first_tap, [](int, Place) {});
}

// Few taps are all found once, whatever the splits.
template <int kEdge, class = std::enable_if_t<kEdge != 0>>
__device__ __forceinline__ uint32_t taps_present(const NearSearch<kEdge>& search, int first_tap) {
  return taps_present<NearSearch<kEdge>>(search, 0) >> first_tap;
}

template <class Search>
__device__ __forceinline__ uint32_t split_mask(const Search& search, const MaskShape& shape, int split) {
  const int split_first = split * shape.taps_per_split;
  uint32_t mask = 0;
  const int end = min(split_first + shape.taps_per_split, tap_count(search));
  for (int first_tap = split_first; first_tap < end; first_tap += 32) {
    uint32_t word = taps_present(search, first_tap);
    if (shape.taps_per_bit == 1) return word & ~0U >> (32 - shape.bits);
    for (; word != 0; word &= word - 1) {
      const int tap = first_tap + __ffs(word) - 1;
      if (tap < end) mask |= 1U << (tap - split_first) / shape.taps_per_bit;
    }
  }
  return mask;
}

template <class Search>
__global__ __launch_bounds__(kSearchThreads, kSearchBlocks) void find_masks(Lookup lookup, BrickIndex index,
                                                                            MaskShape shape, uint32_t* masks,
                                                                            unsigned* frequencies) {
  extern __shared__ unsigned counts[];  // [splits, 32]
  for (int count = threadIdx.x; count < 32 * shape.splits; count += kSearchThreads) counts[count] = 0;
  __syncthreads();
  await_previous_kernel();
  const int row = static_cast<int>(thread_item());
  const bool present = row < lookup.queries.count;
  const Search search(lookup, index, present ? row : -1);
#pragma unroll 1
  for (int split = 0; split < shape.splits; ++split) {
    const uint32_t mask = split_mask(search, shape, split);
    if (present) masks[int64_t{split} * lookup.queries.count + row] = mask;
    if (frequencies != nullptr) atomicAdd(&counts[split * 32 + lane_id()], __popc(transpose_bits(mask)));
  }
  if (frequencies == nullptr) return;
  __syncthreads();
  for (int count = threadIdx.x; count < 32 * shape.splits; count += kSearchThreads)
    atomicAdd(&frequencies[count], counts[count]);
}

}  // namespace

void find_tap_masks(const Lookup& lookup, const BrickIndex& sources, const MaskShape& shape, uint32_t* masks,
                    unsigned* frequencies, cudaStream_t stream) {
  if (frequencies != nullptr) fill_words(frequencies, 32 * shape.splits, 0, stream);
  Grid grid = grid_for(lookup.queries.count, kSearchThreads);
  grid.shared_bytes = sizeof(unsigned) * 32 * shape.splits;
  with_search(lookup, [&](auto search) {
    launch_early(find_masks<typename decltype(search)::Type>, grid, stream, lookup, sources, shape, masks,
                 frequencies);
  });
}

}  // namespace latticebench::kernels
