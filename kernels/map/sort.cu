#include "kernels/map/sort.hpp"

#include <algorithm>

#include "kernels/common/launch.cuh"
#include "kernels/map/coords.cuh"

// A merge sort in which every row finds its own place, by counting the smaller rows of the runs beside its
// own. A radix sort would need the key width and the count on the host, or sixteen passes; this needs
// neither, and takes three launches for 131,072 rows.
namespace lb::kernels {
namespace {

constexpr int kTileRows = 512;

__device__ __forceinline__ int true_count(const RowSort& sort) {
  const int count = *sort.count;
  return count > sort.capacity ? 0 : count;
}

__device__ __forceinline__ int4 filler_row(int index) { return {kFillerBatch, INT32_MAX, INT32_MAX, index}; }

__global__ void __launch_bounds__(kTileRows) sort_tiles(RowSort sort) {
  __shared__ OrderKey keys[2][kTileRows];
  await_previous_kernel();
  const int first = blockIdx.x * kTileRows;
  const int index = first + threadIdx.x;
  const int count = true_count(sort);
  const int present = min(count - first, kTileRows);
  const bool is_row = index < count;
  const int4 row = is_row ? sort.rows[index] : filler_row(index);
  const OrderKey key = order_key(row);

  int place = threadIdx.x;
  for (int run = 1, side = 0; run < present; run *= 2, side ^= 1) {
    if (is_row) keys[side][place] = key;
    __syncthreads();
    if (!is_row) continue;
    const int other = (place ^ run) & ~(run - 1);
    const int end = min(other + run, present);
    int below = other;
    for (int step = run; step > 0; step /= 2) {
      const OrderKey probe = keys[side][min(below + step, end) - 1];
      below += (below + step <= end) & (probe < key) ? step : 0;
    }
    place = (place & ~run) + below - other;
  }
  if (index >= sort.capacity) return;
  sort.sorted[first + place] = row;
  if (sort.origins != nullptr) sort.origins[first + place] = index;
}

// Merges each kWays runs of `run` rows, a power of two. The searches go in step, to overlap their loads;
// without the second launch bound ptxas saves registers by waiting for each load in turn.
template <int kWays>
__global__ void __launch_bounds__(128, 4) merge_runs(RowSort sort, const int32_t* old_origins, unsigned run) {
  await_previous_kernel();
  const auto index = static_cast<unsigned>(thread_item());
  const auto count = static_cast<unsigned>(true_count(sort));
  if (index >= count) {
    if (index < static_cast<unsigned>(sort.capacity)) sort.sorted[index] = filler_row(index);
    return;
  }
  const int4 row = sort.rows[index];
  const OrderKey key = order_key(row);
  const unsigned first = index & ~(run * kWays - 1);
  unsigned next[kWays];  // all of a run's rows before this one are smaller
#pragma unroll
  for (int way = 0; way < kWays; ++way) next[way] = first + way * run;
  // The steps add up to run - 1, and one more of 1 settles the run's last row.
  for (unsigned width = run; width > 0; width /= 2) {
    const unsigned step = max(width / 2, 1U);
    int4 probes[kWays];
#pragma unroll
    for (int way = 0; way < kWays; ++way) probes[way] = sort.rows[min(next[way] + step, count) - 1];
#pragma unroll
    for (int way = 0; way < kWays; ++way) next[way] += order_key(probes[way]) < key ? step : 0;
  }
  // Past the end a search saw the last row again and again.
  unsigned place = first;
#pragma unroll
  for (int way = 0; way < kWays; ++way) place += min(next[way], count) - min(first + way * run, count);
  sort.sorted[place] = row;
  if (sort.origins != nullptr) sort.origins[place] = old_origins[index];
}

struct SortBuffer {
  int4* rows;
  int32_t* origins;
};

SortBuffer spare_buffer(Arena& arena, int capacity) {
  return {arena.take<int4>(capacity), arena.take<int32_t>(capacity)};
}

// Wide merges save launches, and narrow ones comparisons.
int most_doublings_per_pass(int capacity) {
  return capacity <= (1 << 17) ? 4 : capacity <= (1 << 21) ? 3 : 2;
}

}  // namespace

size_t sort_scratch_bytes(int capacity) {
  Arena arena;
  spare_buffer(arena, capacity);
  return arena.bytes();
}

void sort_rows(const RowSort& sort, void* scratch, cudaStream_t stream) {
  int doublings = 0;
  while ((int64_t{kTileRows} << doublings) < sort.capacity) ++doublings;
  int passes = ceil_div(doublings, most_doublings_per_pass(sort.capacity));

  // The passes alternate between two buffers and end in the caller's.
  Arena arena(scratch);
  const SortBuffer buffers[] = {{sort.sorted, sort.origins}, spare_buffer(arena, sort.capacity)};
  const auto pass_from = [&](const int4* rows) {
    const SortBuffer& target = buffers[passes % 2];
    return RowSort{rows, sort.count, sort.capacity, target.rows, sort.origins ? target.origins : nullptr};
  };
  launch_early(sort_tiles, grid_for(sort.capacity, kTileRows), stream, pass_from(sort.rows));
  for (unsigned run = kTileRows; passes > 0;) {
    const int now = std::max(ceil_div(doublings, passes), 2);
    const SortBuffer& source = buffers[passes-- % 2];
    const auto kernel = now == 4 ? merge_runs<16> : now == 3 ? merge_runs<8> : merge_runs<4>;
    launch_early(kernel, grid_for(sort.capacity, 128), stream, pass_from(source.rows), source.origins, run);
    run <<= now;
    doublings -= now;
  }
}

}  // namespace lb::kernels
