#include "kernels/map/pairs.hpp"

#include "kernels/common/launch.cuh"
#include "kernels/map/fill.hpp"

// The table, read as one array, is cut into a span per warp. There are few enough blocks for each to add up
// the counts of the others, so no scan is launched.
namespace latticebench::kernels {
namespace {

constexpr int kSpansPerBlock = 16;
constexpr int kMostBlocks = 32 * kSpansPerBlock;  // one for each thread of a block
constexpr int kLoadsInFlight = 4;
constexpr int kSpanStep = 32 * kLoadsInFlight;

struct SpanCounts {
  int64_t of_block[kMostBlocks];
  int64_t of_span[kMostBlocks][kSpansPerBlock];
};

struct Spans {
  Table table;
  int64_t length;

  __device__ int64_t begin() const { return thread_item() / 32 * length; }
  __device__ int64_t end() const { return min(begin() + length, int64_t{table.rows} * table.taps); }

  __device__ __forceinline__ void load(int64_t first, int (&entries)[kLoadsInFlight]) const {
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const int64_t at = first + 32 * i + threadIdx.x % 32;
      entries[i] = at < end() ? table.entries[at] : -1;
    }
  }
};

__device__ __forceinline__ int64_t sum_over_warp(int64_t value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(kFullWarp, value, distance);
  return value;
}

__device__ int64_t sum_over_block(int64_t value) {
  __shared__ int64_t of_warp[kSpansPerBlock];
  value = sum_over_warp(value);
  __syncthreads();
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  return sum_over_warp(threadIdx.x % 32 < kSpansPerBlock ? of_warp[threadIdx.x % 32] : 0);
}

__global__ void __launch_bounds__(kMostBlocks) count_edges(Spans spans, SpanCounts* counts) {
  await_previous_kernel();
  int edges = 0;
  for (int64_t first = spans.begin(); first < spans.end(); first += kSpanStep) {
    int entries[kLoadsInFlight];
    spans.load(first, entries);
    for (const int entry : entries) edges += entry >= 0;
  }
  const int64_t of_span = sum_over_warp(edges);
  const int64_t of_block = sum_over_block(edges);
  if (threadIdx.x % 32 == 0) counts->of_span[blockIdx.x][threadIdx.x / 32] = of_span;
  if (threadIdx.x == 0) counts->of_block[blockIdx.x] = of_block;
}

__global__ void __launch_bounds__(kMostBlocks)
    write_pairs(Spans spans, const SpanCounts* counts, int2* pairs, int32_t* starts, int capacity) {
  await_previous_kernel();
  const int rows = spans.table.rows;
  const unsigned lane = threadIdx.x % 32;
  const int64_t of_block = threadIdx.x < gridDim.x ? counts->of_block[threadIdx.x] : 0;
  const int64_t of_earlier_span = lane < threadIdx.x / 32 ? counts->of_span[blockIdx.x][lane] : 0;
  const int64_t total = sum_over_block(of_block);
  const int64_t before =
      sum_over_block(threadIdx.x < blockIdx.x ? of_block : 0) + sum_over_warp(of_earlier_span);
  const bool fits = total <= capacity;
  if (thread_item() == 0) starts[spans.table.taps] = fits ? static_cast<int>(total) : 0;

  int next = fits ? static_cast<int>(before) : 0;
  int64_t tap = (spans.begin() + lane) / rows;
  int column = static_cast<int>(spans.begin() + lane - tap * rows);
  for (int64_t first = spans.begin(); first < spans.end(); first += kSpanStep) {
    int entries[kLoadsInFlight];
    spans.load(first, entries);
#pragma unroll
    for (const int entry : entries) {
      const bool is_edge = fits && entry >= 0;
      const unsigned edges = __ballot_sync(kFullWarp, is_edge);
      const int place = next + __popc(edges & ((1U << lane) - 1));
      if (is_edge) pairs[place] = {entry, column};
      if (column == 0 && tap < spans.table.taps) starts[tap] = place;
      next += __popc(edges);
      for (column += 32; column >= rows; column -= rows) ++tap;
    }
  }
}

}  // namespace

size_t pair_scratch_bytes() { return sizeof(SpanCounts); }

void build_pair_lists(const Table& table, int2* pairs, int32_t* starts, int capacity, void* scratch,
                      cudaStream_t stream) {
  if (table.rows == 0) return fill_words(starts, table.taps + 1, 0, stream);
  const int64_t entries = int64_t{table.rows} * table.taps;
  const Spans spans{table,
                    round_up<int64_t>(ceil_div<int64_t>(entries, kMostBlocks * kSpansPerBlock), kSpanStep)};
  const Grid grid = grid_for(32 * ceil_div(entries, spans.length), kMostBlocks);
  auto* counts = static_cast<SpanCounts*>(scratch);
  launch_early(count_edges, grid, stream, spans, counts);
  launch_early(write_pairs, grid, stream, spans, counts, pairs, starts, capacity);
}

}  // namespace latticebench::kernels
