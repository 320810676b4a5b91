#include "kernels/map/sort.hpp"

#include <algorithm>

#include "kernels/common/launch.cuh"
#include "kernels/map/keys.cuh"

// A merge sort in which every row finds its own place, by counting the smaller rows of the runs beside its
// own. A radix sort would need the key width and the count on the host, or sixteen passes; this needs
// neither, and takes three launches for 131,072 rows.
namespace latticebench::kernels {
namespace {

constexpr int kTileRounds = 9;
constexpr int kTileRows = 1 << kTileRounds;

// Between passes the buffers hold keys; the first reads rows and the last writes them.
struct SortPass {
  RowSort sort;
  const int32_t* old_origins;
  unsigned run;  // the length of the sorted runs that it reads, a power of two
  bool is_last;

  template <class Key>
  __device__ __forceinline__ void write(unsigned place, Key key, int origin) const {
    if (is_last) {
      sort.sorted[place] = key.row();
    } else {
      reinterpret_cast<Key*>(sort.sorted)[place] = key;
    }
    if (sort.origins != nullptr) sort.origins[place] = origin;
  }

  // Waits for the previous kernel, writes this thread's filler if it has one, and returns what to sort.
  __device__ __forceinline__ RowTally begin() const {
    await_previous_kernel();
    RowTally tally = *sort.tally;
    if (tally.count > sort.capacity) tally.count = 0;
    const int index = static_cast<int>(thread_item());
    if (is_last && index >= tally.count && index < sort.capacity)
      sort.sorted[index] = {kFillerBatch, INT32_MAX, INT32_MAX, index};
    return tally;
  }
};

template <class Key>
__device__ __forceinline__ void sort_tile(const SortPass& pass, int count, Key* shared_keys) {
  const int first = blockIdx.x * kTileRows;
  const int index = first + threadIdx.x;
  const int present = min(count - first, kTileRows);
  const bool is_row = index < count;
  const Key key(is_row ? pass.sort.rows[index] : int4{});
  int place = threadIdx.x;
#pragma unroll
  for (int round = 0; round < kTileRounds; ++round) {
    const int run = 1 << round;
    if (run >= present) break;
    Key* const keys = shared_keys + round % 2 * kTileRows;
    if (is_row) keys[place] = key;
    __syncthreads();
    const int other = (place ^ run) & ~(run - 1);
    int below = other;
#pragma unroll
    for (int halvings = 1; halvings <= round + 1; ++halvings) {
      const int step = halvings <= round ? run >> halvings : 1;
      below += keys[min(below + step, present) - 1] < key ? step : 0;
    }
    place = (place & ~run) + min(below, present) - min(other, present);
  }
  if (is_row) pass.write(first + place, key, index);
}

__global__ void __launch_bounds__(kTileRows) sort_tiles(SortPass pass) {
  __shared__ WideKey keys[2 * kTileRows];
  const RowTally tally = pass.begin();
  if (tally.has_far_rows != 0) {
    sort_tile(pass, tally.count, keys);
  } else {
    sort_tile(pass, tally.count, reinterpret_cast<PackedKey*>(keys));
  }
}

// The searches of the other runs go in step, to overlap their loads.
template <class Key, int kWays>
__device__ __forceinline__ void merge_row(const SortPass& pass, unsigned index, unsigned count) {
  const Key* const keys = reinterpret_cast<const Key*>(pass.sort.rows);
  const Key key = keys[index];
  const int origin = pass.old_origins != nullptr ? pass.old_origins[index] : 0;
  const unsigned own_start = index & ~(pass.run - 1);
  const auto start = [&](int other) { return own_start ^ (other + 1) * pass.run; };
  unsigned next[kWays - 1];  // all of a run's rows before this one are smaller
#pragma unroll
  for (int other = 0; other < kWays - 1; ++other) next[other] = start(other);
  // The steps add up to run - 1, and one more of 1 settles the run's last row.
  for (unsigned width = pass.run; width > 0; width /= 2) {
    const unsigned step = max(width / 2, 1U);
    Key probes[kWays - 1];
#pragma unroll
    for (int other = 0; other < kWays - 1; ++other)
      probes[other] = keys[min(next[other] + (step - 1), count - 1)];
#pragma unroll
    for (int other = 0; other < kWays - 1; ++other) next[other] += probes[other] < key ? step : 0;
  }
  // Past the end a search saw the last row again and again.
  unsigned place = (index & ~(pass.run * kWays - 1)) + index - own_start;
#pragma unroll
  for (int other = 0; other < kWays - 1; ++other) place += min(next[other], count) - min(start(other), count);
  pass.write(place, key, origin);
}

// Without the second launch bound ptxas saves registers by waiting for each load in turn.
template <int kWays>
__global__ void __launch_bounds__(128, 4) merge_runs(SortPass pass) {
  const RowTally tally = pass.begin();
  if (thread_item() >= tally.count) return;
  if (tally.has_far_rows != 0) {
    merge_row<WideKey, kWays>(pass, thread_item(), tally.count);
  } else {
    merge_row<PackedKey, kWays>(pass, thread_item(), tally.count);
  }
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
  const auto pass_from = [&](const int4* rows, const int32_t* origins, unsigned run) {
    const SortBuffer& target = buffers[passes % 2];
    return SortPass{{rows, sort.tally, sort.capacity, target.rows, sort.origins ? target.origins : nullptr},
                    sort.origins ? origins : nullptr,
                    run,
                    passes == 0};
  };
  // Launched early, these blocks crowd onto the few multiprocessors that fall idle first, and take twice as
  // long.
  launch(sort_tiles, grid_for(sort.capacity, kTileRows), stream, pass_from(sort.rows, nullptr, 1));
  for (unsigned run = kTileRows; passes > 0;) {
    const int now = std::max(ceil_div(doublings, passes), 2);
    const SortBuffer& source = buffers[passes-- % 2];
    const auto kernel = now == 4 ? merge_runs<16> : now == 3 ? merge_runs<8> : merge_runs<4>;
    launch(kernel, grid_for(sort.capacity, 128), stream, pass_from(source.rows, source.origins, run));
    run <<= now;
    doublings -= now;
  }
}

}  // namespace latticebench::kernels
