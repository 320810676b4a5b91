// Stable radix sorts of rows by their masks' keys. At the sizes of most clouds a sort's time is its launches,
// so these are few, short and placed early.
#include <algorithm>

#include "kernels/map/order/digit_places.cuh"
#include "kernels/map/order/mask_key.cuh"
#include "kernels/map/order/tap_masks.hpp"
#include "kernels/map/row_order.hpp"

namespace latticebench::kernels {
namespace {

constexpr int kBlockItems = kOrderBlock / kDigits;
constexpr int kBlockRowBits = 12;
static_assert(kOrderBlock == 1 << kBlockRowBits);

// Two passes in shared memory, on words that hold a key above a row. Reads the masks in the rows' own order
// and leaves them so: nothing refines a local order.
__global__ __launch_bounds__(kDigits) void sort_block(RowOrder order, int mantissa_bits) {
  __shared__ unsigned frequencies[32];
  __shared__ uint32_t exchanged[kOrderBlock];
  if (threadIdx.x < 32) frequencies[threadIdx.x] = 0;
  __syncthreads();
  await_previous_kernel();
  const int first = blockIdx.x * kOrderBlock;
  const int count = order.count - first;
  uint32_t words[kBlockItems];
#pragma unroll
  for (int i = 0; i < kBlockItems; ++i) {
    const int row = item_position<kBlockItems>(i);
    words[i] = row < count ? order.masks[first + row] : 0;
  }
  atomicAdd(&frequencies[lane_id()], count_bits(words, [](uint32_t word) { return transpose_bits(word); }));
  __syncthreads();
  const MaskKeys key_of(frequencies[lane_id()], mantissa_bits);
#pragma unroll
  for (int i = 0; i < kBlockItems; ++i) {
    const int row = item_position<kBlockItems>(i);
    // Rows past the end stay last even where a real key is as large.
    words[i] = key_of(words[i]) << kBlockRowBits | (row < count ? row : ~0U);
  }
#pragma unroll 1
  for (int shift = kBlockRowBits; shift < kBlockRowBits + 2 * kDigitBits; shift += kDigitBits) {
    DigitPlaces<kBlockItems> places([&](int i) { return words[i] >> shift; });
    places.start_digits(places.own_digit_count(), 0);
#pragma unroll
    for (int i = 0; i < kBlockItems; ++i) exchanged[places[i]] = words[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kBlockItems; ++i) words[i] = exchanged[item_position<kBlockItems>(i)];
  }
#pragma unroll
  for (int i = 0; i < kBlockItems; ++i) {
    const int position = item_position<kBlockItems>(i);
    if (position < count) order.rows[first + position] = first + words[i] % kOrderBlock;
  }
}

constexpr int kTileItems = 4;
constexpr int kTileRows = kTileItems * kDigits;
static_assert(kOrderBlock % kTileRows == 0, "a tile lies within one chunk");

// One pass over every chunk of every split. blockIdx.y is the split.
struct Pass {
  RowOrder order;
  int tiles, chunk_tiles, chunks;  // of one split
  uint32_t* masks;
  unsigned* frequencies;
  uint2 *items, *moved;    // (key, row), before and after the pass
  unsigned* tile_counts;   // [splits, tiles, digits]
  unsigned* chunk_counts;  // [splits, chunks, digits]
  int mantissa_bits = 0;
  int shift = 0;
  bool is_last = false;

  Pass(Arena& arena, const RowOrder& row_order)
      : order(row_order),
        tiles(ceil_div(order.count, kTileRows)),
        chunk_tiles(std::clamp(order.chunk_rows / kTileRows, 1, std::max(tiles, 1))),
        chunks(ceil_div(tiles, chunk_tiles)) {
    const size_t splits = order.splits;
    masks = arena.take<uint32_t>(splits * order.count);
    frequencies = arena.take<unsigned>(splits * 32);
    items = arena.take<uint2>(splits * order.count);
    moved = arena.take<uint2>(splits * order.count);
    tile_counts = arena.take<unsigned>(splits * tiles * kDigits);
    chunk_counts = arena.take<unsigned>(splits * chunks * kDigits);
  }

  // Up to a point, it is quicker for every tile to add up its chunk's counts than to launch a scan.
  __host__ __device__ bool scans() const { return chunk_tiles > 48; }

  __device__ int64_t split_start() const { return int64_t{blockIdx.y} * order.count; }
  __device__ unsigned* counts_of_tile(int tile) const {
    return tile_counts + (int64_t{blockIdx.y} * tiles + tile) * kDigits;
  }
  __device__ unsigned* counts_of_chunk(int chunk) const {
    return chunk_counts + (int64_t{blockIdx.y} * chunks + chunk) * kDigits;
  }
  __device__ int end_tile(int chunk) const { return min((chunk + 1) * chunk_tiles, tiles); }
};

__device__ __forceinline__ int tile_position(int item) {
  return blockIdx.x * kTileRows + item_position<kTileItems>(item);
}

// The first pass makes the items too.
__global__ __launch_bounds__(kDigits) void count_digits(Pass pass) {
  __shared__ unsigned counts[kDigits];
  counts[threadIdx.x] = 0;
  __syncthreads();
  await_previous_kernel();
  uint2* const items = pass.items + pass.split_start();
  uint32_t keys[kTileItems] = {};
#pragma unroll
  for (int i = 0; i < kTileItems; ++i) {
    const int position = tile_position(i);
    if (position >= pass.order.count) continue;
    keys[i] = pass.shift == 0 ? pass.masks[pass.split_start() + position] : items[position].x;
  }
  if (pass.shift == 0) {
    const MaskKeys key_of(pass.frequencies[blockIdx.y * 32 + lane_id()], pass.mantissa_bits);
#pragma unroll
    for (int i = 0; i < kTileItems; ++i) {
      const int row = tile_position(i);
      keys[i] = key_of(keys[i]);
      if (row < pass.order.count) items[row] = {keys[i], static_cast<unsigned>(row)};
    }
  }
#pragma unroll
  for (int i = 0; i < kTileItems; ++i) {
    if (tile_position(i) < pass.order.count) atomicAdd(&counts[(keys[i] >> pass.shift) % kDigits], 1);
  }
  __syncthreads();
  pass.counts_of_tile(blockIdx.x)[threadIdx.x] = counts[threadIdx.x];
}

constexpr int kScanWarps = 32;

// Replaces each tile's counts by the sum of those before it in its chunk. blockIdx.x is the chunk and
// blockIdx.z a run of 32 digits; the warps share the tiles.
__global__ __launch_bounds__(32 * kScanWarps) void scan_tiles(Pass pass) {
  __shared__ unsigned sums[kScanWarps][32];
  await_previous_kernel();
  const int warp = threadIdx.x / 32;
  const int digit = blockIdx.z * 32 + lane_id();
  const int share = ceil_div(pass.chunk_tiles, int{kScanWarps});
  const int first = blockIdx.x * pass.chunk_tiles + warp * share;
  const int tiles = min(share, pass.end_tile(blockIdx.x) - first);
  unsigned* const counts = pass.counts_of_tile(first) + digit;
  unsigned own = 0;
#pragma unroll 8
  for (int tile = 0; tile < tiles; ++tile) own += counts[tile * kDigits];
  sums[warp][lane_id()] = own;
  __syncthreads();
  unsigned before = 0;
#pragma unroll
  for (int other = 0; other < kScanWarps; ++other) before += other < warp ? sums[other][lane_id()] : 0;
#pragma unroll 8
  for (int tile = 0; tile < tiles; ++tile) {
    const unsigned count = counts[tile * kDigits];
    counts[tile * kDigits] = before;
    before += count;
  }
  if (warp == kScanWarps - 1) pass.counts_of_chunk(blockIdx.x)[digit] = before;
}

// The last pass writes the order itself.
__global__ __launch_bounds__(kDigits, 2) void move_items(Pass pass) {
  await_previous_kernel();
  const int64_t split = pass.split_start();
  uint2 items[kTileItems];
  uint32_t masks[kTileItems] = {};
#pragma unroll
  for (int i = 0; i < kTileItems; ++i) {
    items[i] = tile_position(i) < pass.order.count ? pass.items[split + tile_position(i)] : uint2{};
  }
  const int own_tile = blockIdx.x;
  const int chunk = own_tile / pass.chunk_tiles;
  const int first_tile = chunk * pass.chunk_tiles;
  unsigned in_chunk = 0;
  unsigned in_earlier_tiles = 0;
  if (pass.scans()) {
    in_chunk = pass.counts_of_chunk(chunk)[threadIdx.x];
    in_earlier_tiles = pass.counts_of_tile(own_tile)[threadIdx.x];
  } else {
    constexpr int kInFlight = 16;
    const int end = pass.end_tile(chunk);
#pragma unroll 1
    for (int tile = first_tile; tile < end; tile += kInFlight) {
      const unsigned* const counts = pass.counts_of_tile(tile) + threadIdx.x;
#pragma unroll
      for (int step = 0; step < kInFlight; ++step) {
        const unsigned count = tile + step < end ? counts[step * kDigits] : 0;
        in_chunk += count;
        in_earlier_tiles += tile + step < own_tile ? count : 0;
      }
    }
  }
  if (pass.is_last) {
#pragma unroll
    for (int i = 0; i < kTileItems; ++i) masks[i] = pass.masks[split + items[i].y];
  }

  // Positions past the end follow all real ones, so they move none of them.
  DigitPlaces<kTileItems> places([&](int i) { return items[i].x >> pass.shift; });
  places.start_digits(in_chunk, first_tile * kTileRows + in_earlier_tiles);
#pragma unroll
  for (int i = 0; i < kTileItems; ++i) {
    if (tile_position(i) >= pass.order.count) continue;
    const int64_t place = split + places[i];
    if (pass.is_last) {
      pass.order.rows[place] = static_cast<int32_t>(items[i].y);
      pass.order.masks[place] = masks[i];
    } else {
      pass.moved[place] = items[i];
    }
  }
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

size_t mask_sort_scratch_bytes(const RowOrder& order) { return bytes_taken<Pass>(order); }

void sort_by_mask(const Lookup& lookup, const BrickIndex& sources, const RowOrder& order, void* scratch,
                  cudaStream_t stream) {
  if (order.count == 0) return;
  Arena arena(scratch);
  Pass pass(arena, order);
  const MaskShape shape(lookup.window.taps(), order.splits);
  const int most_passes = std::min(order.count, order.chunk_rows) <= kCoarseKeyRows ? 2 : 3;
  const int key_bits = std::min(round_up(shape.bits, kDigitBits), most_passes * kDigitBits);
  pass.mantissa_bits = mantissa_bits_for(shape.bits, key_bits);

  find_tap_masks(lookup, sources, shape, pass.masks, pass.frequencies, stream);
  const Grid tiles{dim3(pass.tiles, order.splits), kDigits};
  const Grid chunks{dim3(pass.chunks, order.splits, kDigits / 32), 32 * kScanWarps};
  for (; pass.shift < key_bits; pass.shift += kDigitBits) {
    pass.is_last = pass.shift + kDigitBits == key_bits;
    launch_early(count_digits, tiles, stream, pass);
    if (pass.scans()) launch_early(scan_tiles, chunks, stream, pass);
    launch_early(move_items, tiles, stream, pass);
    std::swap(pass.items, pass.moved);
  }
}

void sort_blocks_by_mask(const Lookup& lookup, const BrickIndex& sources, const RowOrder& order,
                         cudaStream_t stream) {
  const MaskShape shape(lookup.window.taps(), 1);
  find_tap_masks(lookup, sources, shape, order.masks, nullptr, stream);
  launch_early(sort_block, {dim3(ceil_div(order.count, kOrderBlock)), kDigits}, stream, order,
               mantissa_bits_for(shape.bits, 2 * kDigitBits));
}

}  // namespace latticebench::kernels
