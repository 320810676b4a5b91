#include "kernels/pool/curve_order.hpp"

#include <utility>

#include "kernels/map/order/digit_places.cuh"

// A stable radix sort by a short key: a hash of the row's region, and then its cell's place on a Hilbert
// curve through the region. Regions with one hash are mixed, which costs only speed.
namespace latticebench::kernels {
namespace {

constexpr int kPasses = 3;
constexpr int kCellBits = 2;   // of each axis
constexpr int kCurveBits = 5;  // of each axis
constexpr int kRegionBits = kPasses * kDigitBits - 3 * kCurveBits;
constexpr int kItems = 8;
constexpr int kBlockRows = kItems * kDigits;

struct CurveSort {
  CurveSort(Arena& arena, int rows)
      : rows(rows),
        blocks(static_cast<int>(ceil_div<int64_t>(rows, kBlockRows))),
        source(arena.take<uint2>(rows)),
        target(arena.take<uint2>(rows)),
        counts(arena.take<unsigned>(static_cast<size_t>(blocks) * kDigits)),
        totals(arena.take<unsigned>(kDigits)) {}

  int rows;
  int blocks;
  uint2* source;  // the digits still to sort by, and the row
  uint2* target;
  unsigned* counts;  // [digits, blocks]; once scanned, of the blocks before
  unsigned* totals;
};

// Skilling's transform.
__device__ __forceinline__ unsigned hilbert_place(unsigned x, unsigned y, unsigned z) {
  unsigned axes[] = {x, y, z};
#pragma unroll
  for (int bit = kCurveBits - 1; bit > 0; --bit) {
    const unsigned lower = (1U << bit) - 1;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      const bool reflects = (axes[axis] >> bit & 1) != 0;
      const unsigned exchanged = reflects ? 0 : (axes[0] ^ axes[axis]) & lower;
      axes[0] ^= reflects ? lower : exchanged;
      axes[axis] ^= exchanged;
    }
  }
  const auto spread = [](unsigned bits) {
    bits %= 1U << kCurveBits;
    bits = (bits | bits << 8) & 0x100F;
    bits = (bits | bits << 4) & 0x10C3;
    return (bits | bits << 2) & 0x1249;
  };
  unsigned place = spread(axes[0]) << 2 | spread(axes[1]) << 1 | spread(axes[2]);
#pragma unroll
  for (int shift = 1; shift < 3 * kCurveBits; shift *= 2) place ^= place >> shift;
  return place;
}

__device__ __forceinline__ unsigned curve_key(int4 row) {
  constexpr int kShift = kCellBits + kCurveBits;
  const unsigned region = row.x * 0x9E3779B1U + (row.y >> kShift) * 0xD1B54A33U +
                          (row.z >> kShift) * 0xABC98389U + (row.w >> kShift) * 0x8CB92BA7U;
  return region >> (32 - kRegionBits) << 3 * kCurveBits |
         hilbert_place(row.y >> kCellBits, row.z >> kCellBits, row.w >> kCellBits);
}

__device__ __forceinline__ unsigned item_index(int item) {
  return blockIdx.x * kBlockRows + item_position<kItems>(item);
}

// The first pass has `coords`, and makes the keys.
__global__ void __launch_bounds__(kDigits) count_digits_kernel(const CurveSort sort, const int4* coords) {
  __shared__ unsigned counts[kDigits];
  counts[threadIdx.x] = 0;
  __syncthreads();
  await_previous_kernel();
#pragma unroll 2
  for (int item = 0; item < kItems; ++item) {
    const unsigned index = item_index(item);
    if (index >= static_cast<unsigned>(sort.rows)) break;
    const unsigned key = coords != nullptr ? curve_key(coords[index]) : sort.source[index].x;
    if (coords != nullptr) sort.source[index] = {key, index};
    atomicAdd(counts + key % kDigits, 1);
  }
  __syncthreads();
  sort.counts[threadIdx.x * sort.blocks + blockIdx.x] = counts[threadIdx.x];
}

// A warp for each digit.
__global__ void scan_counts_kernel(const CurveSort sort) {
  await_previous_kernel();
  const int digit = static_cast<int>(thread_item() / 32);
  unsigned* const counts = sort.counts + digit * sort.blocks;
  const int share = ceil_div(sort.blocks, 32);
  const int first = lane_id() * share;
  const int end = min(first + share, sort.blocks);
  unsigned own = 0;
#pragma unroll 4
  for (int block = first; block < end; ++block) own += counts[block];
  unsigned before = warp_prefix(own);
#pragma unroll 4
  for (int block = first; block < end; ++block) {
    const unsigned count = counts[block];
    counts[block] = before;
    before += count;
  }
  if (lane_id() == 31) sort.totals[digit] = before;
}

__global__ void __launch_bounds__(kDigits, 2) move_rows_kernel(const CurveSort sort) {
  await_previous_kernel();
  const auto is_row = [&](int item) { return item_index(item) < static_cast<unsigned>(sort.rows); };
  uint2 items[kItems];
  // What lies past the end comes last in its digit, and so displaces nothing.
#pragma unroll
  for (int item = 0; item < kItems; ++item)
    items[item] = is_row(item) ? sort.source[item_index(item)] : uint2{};
  const unsigned total = sort.totals[threadIdx.x];
  const unsigned before = sort.counts[threadIdx.x * sort.blocks + blockIdx.x];
  const DigitPlaces<kItems> places([&](int item) { return items[item].x; });
  places.start_digits(total, before);
#pragma unroll
  for (int item = 0; item < kItems; ++item) {
    if (is_row(item)) sort.target[places[item]] = {items[item].x >> kDigitBits, items[item].y};
  }
}

}  // namespace

size_t curve_order_scratch_bytes(int rows) { return bytes_taken<CurveSort>(rows); }

const uint2* order_along_curve(const RowSet& rows, void* scratch, cudaStream_t stream) {
  Arena arena(scratch);
  CurveSort sort(arena, rows.count);
  const Grid grid{dim3(sort.blocks), dim3(kDigits)};
  for (int pass = 0; pass < kPasses; ++pass) {
    launch_early(count_digits_kernel, grid, stream, sort, pass == 0 ? rows.coords : nullptr);
    launch_early(scan_counts_kernel, grid_for(kDigits * 32, 128), stream, sort);
    launch_early(move_rows_kernel, grid, stream, sort);
    std::swap(sort.source, sort.target);
  }
  return sort.source;
}

}  // namespace latticebench::kernels
