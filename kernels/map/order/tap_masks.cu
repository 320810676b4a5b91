#include "kernels/common/warp.cuh"
#include "kernels/map/brick_search.cuh"
#include "kernels/map/fill.hpp"
#include "kernels/map/order/tap_masks.hpp"

namespace latticebench::kernels {
namespace {

// Which of a row's taps have a source. Those of a known window are found once, whatever the splits.
template <class Search>
class PresentTaps {
 public:
  __device__ explicit PresentTaps(const Search& search) : search_(search) {
#pragma unroll
    for (int word = 0; word < Search::kWords; ++word) words_[word] = find(32 * word);
  }

  // Bit i is tap first_tap + i.
  __device__ uint32_t from(int first_tap) const {
    if (Search::kWords == 0) return find(first_tap);
    uint32_t taps = 0;
#pragma unroll
    for (int word = 0; word < Search::kWords; ++word) {
      // Not an index, which would move the words out of their registers.
      taps |=
          __funnelshift_r(words_[word], words_[word + 1], first_tap) * opaque(int{first_tap / 32 == word});
    }
    return taps;
  }

  __device__ int count() const { return tap_count(search_); }

 private:
  __device__ uint32_t find(int first_tap) const {
    return for_tap_word(search_, first_tap, [](int, Place) {});
  }

  const Search& search_;
  uint32_t words_[Search::kWords + 1] = {};
};

template <class Search>
__device__ __forceinline__ uint32_t split_mask(const PresentTaps<Search>& taps, const MaskShape& shape,
                                               int split) {
  const int first = split * shape.taps_per_split;
  if (shape.taps_per_bit == 1) return first < taps.count() ? taps.from(first) & ~0U >> (32 - shape.bits) : 0;
  uint32_t mask = 0;
  const int end = min(first + shape.taps_per_split, taps.count());
  for (int first_tap = first; first_tap < end; first_tap += 32) {
    for (uint32_t word = taps.from(first_tap); word != 0; word &= word - 1) {
      const int tap = first_tap + __ffs(word) - 1;
      if (tap < end) mask |= 1U << (tap - first) / shape.taps_per_bit;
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
  const PresentTaps taps(search);
#pragma unroll 1
  for (int split = 0; split < shape.splits; ++split) {
    const uint32_t mask = split_mask(taps, shape, split);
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
