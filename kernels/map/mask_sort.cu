#include <algorithm>
#include <cub/block/block_radix_sort.cuh>
#include <cub/device/device_radix_sort.cuh>

#include "kernels/common/warp.cuh"
#include "kernels/map/brick_search.cuh"
#include "kernels/map/fill.hpp"
#include "kernels/map/row_order.hpp"

namespace lb::kernels {
namespace {

constexpr int kBlockSortThreads = 512;
constexpr int kRowsPerSortThread = kOrderBlock / kBlockSortThreads;

// Neighbouring taps share a bit where a split has more than 32.
struct MaskShape {
  int splits, taps_per_split, taps_per_bit, bits;
};

MaskShape mask_shape(int taps, int splits) {
  const int taps_per_split = ceil_div(taps, splits);
  const int taps_per_bit = ceil_div(taps_per_split, 32);
  return {splits, taps_per_split, taps_per_bit, ceil_div(taps_per_split, taps_per_bit)};
}

// Adds, for each bit, the number of the block's masks that have it. Whole warps must call it.
__device__ void count_bits(uint32_t mask, unsigned* block_counts) {
  const int count = __popc(transpose_bits(mask));
  if (count > 0) atomicAdd(&block_counts[lane_id()], count);
}

// blockIdx.y is the split. `frequencies`, if given, is [splits, 32] and starts at zero.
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
    uint32_t word = 0;
    for_tap_word(search, first_tap, [&](int i, int place) { word |= (place >= 0 ? 1U : 0U) << i; });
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
  count_bits(mask, counts);
  __syncthreads();
  if (threadIdx.x < 32) atomicAdd(&frequencies[blockIdx.y * 32 + threadIdx.x], counts[threadIdx.x]);
}

// Given each lane's bit's frequency, the mask bit that lane's key bit takes: the most frequent first.
__device__ int bit_by_frequency(unsigned frequency, int bits) {
  if (lane_id() >= bits) frequency = 0;
  int rank = 0;
  for (int other = 0; other < 32; ++other) {
    const unsigned theirs = __shfl_sync(kFullWarp, frequency, other);
    rank += theirs > frequency || (theirs == frequency && other < lane_id());
  }
  return __ffs(transpose_bits(1U << rank)) - 1;
}

// Masks that are adjacent in Gray order differ in one tap. Whole warps must call it.
__device__ uint32_t gray_rank(uint32_t mask, int source_bit) {
  uint32_t rank = transpose_bits(__shfl_sync(kFullWarp, transpose_bits(mask), source_bit));
  for (int shift = 1; shift < 32; shift *= 2) rank ^= rank >> shift;
  return rank;
}

struct SortArrays {
  uint32_t *masks, *keys, *sorted_keys;
  int32_t* rows;
  unsigned* frequencies;
  void* radix_scratch;
  size_t radix_bytes;
};

// The segment (split and chunk) stands above the top `rank_bits` bits of the rank.
__global__ void make_keys(RowOrder order, SortArrays arrays, int mask_bits, int rank_bits) {
  await_previous_kernel();
  const int row = static_cast<int>(thread_item());
  const int64_t at = int64_t{blockIdx.y} * order.count + row;
  const uint32_t mask = row < order.count ? arrays.masks[at] : 0;
  const uint32_t rank =
      gray_rank(mask, bit_by_frequency(arrays.frequencies[blockIdx.y * 32 + lane_id()], mask_bits));
  if (row >= order.count) return;
  const uint64_t segment = blockIdx.y * ceil_div(order.count, order.chunk_rows) + row / order.chunk_rows;
  arrays.keys[at] = static_cast<uint32_t>(segment << rank_bits) | rank >> (mask_bits - rank_bits);
  arrays.rows[at] = row;
}

__global__ void order_masks(RowOrder order, const uint32_t* masks) {
  await_previous_kernel();
  const int64_t position = thread_item();
  const int64_t split = int64_t{blockIdx.y} * order.count;
  if (position < order.count) order.masks[split + position] = masks[split + order.rows[split + position]];
}

// Reads the masks in the rows' own order and leaves them so: nothing refines a local order.
__global__ __launch_bounds__(kBlockSortThreads) void sort_block(RowOrder order, int mask_bits) {
  using Sort = cub::BlockRadixSort<uint32_t, kBlockSortThreads, kRowsPerSortThread, uint16_t, 5>;
  __shared__ typename Sort::TempStorage storage;
  __shared__ unsigned counts[32];
  if (threadIdx.x < 32) counts[threadIdx.x] = 0;
  __syncthreads();
  await_previous_kernel();
  const int first = blockIdx.x * kOrderBlock;
  uint32_t keys[kRowsPerSortThread];
  uint16_t rows[kRowsPerSortThread];
#pragma unroll
  for (int i = 0; i < kRowsPerSortThread; ++i) {
    rows[i] = threadIdx.x * kRowsPerSortThread + i;
    keys[i] = first + rows[i] < order.count ? order.masks[first + rows[i]] : 0;
  }
  // Every other row is sample enough for the frequencies.
#pragma unroll
  for (int i = 0; i < kRowsPerSortThread; i += 2) count_bits(keys[i], counts);
  __syncthreads();
  const int source_bit = bit_by_frequency(counts[lane_id()], mask_bits);
#pragma unroll
  for (int i = 0; i < kRowsPerSortThread; ++i) {
    const uint32_t rank = gray_rank(keys[i], source_bit);
    // The sort is stable, so rows past the end stay last even where a real key is as large.
    keys[i] = first + rows[i] < order.count ? rank : ~0U;
  }
  constexpr int kSortedBits = 25;
  Sort(storage).SortBlockedToStriped(keys, rows, max(mask_bits - kSortedBits, 0), mask_bits);
#pragma unroll
  for (int i = 0; i < kRowsPerSortThread; ++i) {
    const int position = first + i * kBlockSortThreads + threadIdx.x;
    if (position < order.count) order.rows[position] = first + rows[i];
  }
}

SortArrays lay_out_sort(const RowOrder& order, Arena& arena) {
  const int items = order.count * order.splits;
  SortArrays arrays{arena.take<uint32_t>(items),
                    arena.take<uint32_t>(items),
                    arena.take<uint32_t>(items),
                    arena.take<int32_t>(items),
                    arena.take<unsigned>(32 * order.splits),
                    nullptr,
                    0};
  check(cub::DeviceRadixSort::SortPairs(nullptr, arrays.radix_bytes, arrays.keys, arrays.sorted_keys,
                                        arrays.rows, order.rows, items),
        "sizing the mask sort");
  arrays.radix_scratch = arena.take<char>(arrays.radix_bytes);
  return arrays;
}

Grid grid_by_split(const RowOrder& order) {
  Grid grid = grid_for(order.count, kSearchThreads);
  grid.blocks.y = order.splits;
  return grid;
}

void launch_find_masks(const Lookup& lookup, const BrickIndex& sources, const RowOrder& order,
                       uint32_t* masks, unsigned* frequencies, cudaStream_t stream) {
  with_search(lookup, [&](auto search) {
    launch_early(find_masks<typename decltype(search)::Type>, grid_by_split(order), stream, lookup, sources,
                 mask_shape(lookup.window.taps(), order.splits), masks, frequencies);
  });
}

}  // namespace

int chunk_rows_for(int rows, int row_bytes, size_t cached_bytes) {
  // A power of two, so that layers of similar width agree on it and share their order.
  int most = kOrderBlock;
  while (most < rows && size_t{2} * most * row_bytes <= cached_bytes) most *= 2;
  const int blocks = std::max(ceil_div(rows, kOrderBlock), 1);
  return ceil_div(blocks, ceil_div(blocks, most / kOrderBlock)) * kOrderBlock;
}

RowOrder lay_out_order(int rows, int splits, int chunk_rows, Arena& arena) {
  const size_t items = size_t{1} * rows * splits;
  return {arena.take<int32_t>(items), arena.take<uint32_t>(items), rows, splits, chunk_rows};
}

size_t mask_sort_scratch_bytes(const RowOrder& order) {
  Arena arena;
  lay_out_sort(order, arena);
  return arena.bytes();
}

void sort_by_mask(const Lookup& lookup, const BrickIndex& sources, const RowOrder& order, void* scratch,
                  cudaStream_t stream) {
  if (order.count == 0) return;
  Arena arena(scratch);
  SortArrays arrays = lay_out_sort(order, arena);
  int segment_bits = 0;
  while (1 << segment_bits < order.splits * ceil_div(order.count, order.chunk_rows)) ++segment_bits;
  const int mask_bits = mask_shape(lookup.window.taps(), order.splits).bits;
  const int rank_bits = std::min(mask_bits, 32 - segment_bits);

  fill_words(arrays.frequencies, 32 * order.splits, 0, stream);
  launch_find_masks(lookup, sources, order, arrays.masks, arrays.frequencies, stream);
  launch_early(make_keys, grid_by_split(order), stream, order, arrays, mask_bits, rank_bits);
  check(cub::DeviceRadixSort::SortPairs(arrays.radix_scratch, arrays.radix_bytes, arrays.keys,
                                        arrays.sorted_keys, arrays.rows, order.rows,
                                        order.count * order.splits, 0, segment_bits + rank_bits, stream),
        "sorting rows by mask");
  launch_early(order_masks, grid_by_split(order), stream, order, arrays.masks);
}

void sort_blocks_by_mask(const Lookup& lookup, const BrickIndex& sources, const RowOrder& order,
                         cudaStream_t stream) {
  launch_find_masks(lookup, sources, order, order.masks, nullptr, stream);
  launch_early(sort_block, {ceil_div(order.count, kOrderBlock), kBlockSortThreads}, stream, order,
               mask_shape(lookup.window.taps(), 1).bits);
}

}  // namespace lb::kernels
