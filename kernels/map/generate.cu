#include "kernels/map/generate.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/common/launch.cuh"
#include "kernels/map/coords.cuh"
#include "kernels/map/fill.hpp"
#include "kernels/map/keys.cuh"
#include "kernels/map/sort.hpp"

// A hash set drops the repeats first, so that only the distinct cells are sorted.
namespace latticebench::kernels {
namespace {

constexpr int kClaimThreads = 256;
constexpr int kThreadClaims = 4;

// From a fine cell only every `period`-th tap reaches a coarse one; `choices` is the most that do.
struct AxisChoices {
  AxisWindow window;
  int period;
  int choices;

  AxisChoices(const AxisWindow& axis, bool from_coarse)
      : window(axis),
        period(from_coarse ? 1 : axis.stride / std::gcd(axis.stride, axis.dilation)),
        choices(ceil_div(axis.kernel, period)) {}

  __device__ __forceinline__ bool step(int cell, int choice, bool from_coarse, int& other) const {
    const int end = min((choice + 1) * period, window.kernel);
    for (int tap = choice * period; tap < end; ++tap) {
      if (window.step(cell, tap, from_coarse, other)) return true;
    }
    return false;
  }
};

// A candidate is a row and one choice per axis.
struct Candidates {
  Generation generation;
  AxisChoices x, y, z;

  __host__ __device__ int choices() const { return x.choices * y.choices * z.choices; }

  __device__ __forceinline__ bool cell_of(int4 from, int choice, int4& cell) const {
    const bool from_coarse = generation.rows_are_coarse;
    cell = from;
    return x.step(from.y, choice / z.choices / y.choices, from_coarse, cell.y) &&
           y.step(from.z, choice / z.choices % y.choices, from_coarse, cell.z) &&
           z.step(from.w, choice % z.choices, from_coarse, cell.w);
  }

  __device__ __forceinline__ bool is_inside(int4 cell) const {
    const int4 low = generation.lowest;
    const int4 high = generation.highest;
    return cell.x >= low.x && cell.y >= low.y && cell.z >= low.z && cell.w >= low.w && cell.x <= high.x &&
           cell.y <= high.y && cell.z <= high.z && cell.w <= high.w;
  }
};

// One atomic publishes a cell of any size. A slot holds the cell's PackedKey if it has one, and otherwise
// names the candidate that claimed it: its row plus one (31 bits), the top of its hash (16) and its choice
// (16).
using Slot = unsigned long long;
constexpr Slot kEmptySlot = 0;
constexpr Slot kHoldsKey = Slot{1} << 63;
constexpr uint32_t kTagBits = 0xFFFF0000U;

// The longest chain of probes sets the time for small sets, which are cheap to clear, so those are kept
// emptier.
size_t set_slot_count(int capacity) {
  return hash_slot_count(std::max(capacity, 4 * std::min(capacity, 50'000)));
}

struct GenerationScratch {
  size_t slot_count;
  Slot* slots;
  RowTally* tally;  // right after the slots, and cleared with them
  int4* unsorted;
  char* sort;

  GenerationScratch(Arena& arena, int capacity)
      : slot_count(set_slot_count(capacity)),
        slots(arena.take<Slot>(slot_count)),
        tally(arena.take<RowTally>(1)),
        unsorted(arena.take<int4>(capacity)),
        sort(arena.take<char>(sort_scratch_bytes(capacity))) {}
};

// A candidate's way through the set. A stride of each cell's own halves the longest chain.
struct Claim {
  Slot mark;
  uint32_t slot;
  uint32_t stride;

  __device__ __forceinline__ void begin(int4 cell, int64_t row, int choice) {
    slot = hash_row(cell);
    const uint32_t tag = slot * 0x9E3779B1U & kTagBits;
    stride = tag >> 16 | 1;
    mark = PackedKey::fits(cell) ? kHoldsKey | PackedKey(cell).bits()
                                 : static_cast<Slot>(row + 1) << 32 | tag | static_cast<uint32_t>(choice);
  }

  __device__ __forceinline__ bool may_share_far_cell(Slot holder) const {
    return ((holder | mark) & kHoldsKey) == 0 && ((holder ^ mark) & kTagBits) == 0;
  }
};

__device__ __noinline__ int4 far_cell(const Candidates& candidates, Slot holder) {
  int4 held;
  candidates.cell_of(candidates.generation.rows.coords[(holder >> 32) - 1], static_cast<int>(holder & 0xFFFF),
                     held);
  return held;
}

// Of the claims whose bits are set in `open`, those that are the first to name their cells. They probe in
// step.
__device__ __forceinline__ unsigned settle(const Candidates& candidates, const GenerationScratch& set,
                                           int capacity, Claim (&claims)[kThreadClaims], unsigned open) {
  unsigned won = 0;
  for (size_t probe = 0; open != 0 && probe < set.slot_count; ++probe) {
    Slot holders[kThreadClaims];
#pragma unroll
    for (int i = 0; i < kThreadClaims; ++i) {
      if ((open >> i & 1) == 0) continue;
      holders[i] = atomicCAS(&set.slots[claims[i].slot & (set.slot_count - 1)], kEmptySlot, claims[i].mark);
      claims[i].slot += claims[i].stride;
    }
#pragma unroll
    for (int i = 0; i < kThreadClaims; ++i) {
      if ((open >> i & 1) == 0) continue;
      if (holders[i] == kEmptySlot) won |= 1U << i;
      if (holders[i] == kEmptySlot || holders[i] == claims[i].mark ||
          (claims[i].may_share_far_cell(holders[i]) &&
           same_row(far_cell(candidates, holders[i]), far_cell(candidates, claims[i].mark)))) {
        open ^= 1U << i;
      }
    }
    // Too small a capacity fills the set; the result is void by then.
    if (probe % 64 == 63 && atomicAdd(&set.tally->count, 0) > capacity) break;
  }
  return won;
}

// A thread takes one row and the blockIdx.y-th few of its choices.
__global__ void __launch_bounds__(kClaimThreads, 4)
    collect_cells(const __grid_constant__ Candidates candidates, GenerationScratch set, int capacity) {
  __shared__ int claimed;
  __shared__ int first;
  if (threadIdx.x == 0) claimed = 0;
  __syncthreads();
  await_previous_kernel();
  const int64_t row = thread_item();
  Claim claims[kThreadClaims];
  unsigned open = 0;
  if (row < candidates.generation.rows.count) {
    const int4 from = candidates.generation.rows.coords[row];
#pragma unroll
    for (int i = 0; i < kThreadClaims; ++i) {
      const int choice = blockIdx.y * kThreadClaims + i;
      int4 cell;
      if (choice >= candidates.choices() || !candidates.cell_of(from, choice, cell) ||
          !candidates.is_inside(cell))
        continue;
      claims[i].begin(cell, row, choice);
      open |= 1U << i;
    }
  }
  const unsigned won = settle(candidates, set, capacity, claims, open);

  int rank = won != 0 ? atomicAdd(&claimed, __popc(won)) : 0;
  __syncthreads();
  if (threadIdx.x == 0 && claimed > 0) first = atomicAdd(&set.tally->count, claimed);
  __syncthreads();
  bool has_far_cell = false;
#pragma unroll
  for (int i = 0; i < kThreadClaims; ++i) {
    if ((won >> i & 1) == 0 || first + rank >= capacity) continue;
    const Slot mark = claims[i].mark;
    const bool is_far = (mark & kHoldsKey) == 0;
    set.unsorted[first + rank++] = is_far ? far_cell(candidates, mark) : PackedKey(mark ^ kHoldsKey).row();
    has_far_cell |= is_far;
  }
  if (__syncthreads_or(has_far_cell) && threadIdx.x == 0) atomicOr(&set.tally->has_far_rows, 1);
}

}  // namespace

size_t generation_scratch_bytes(int capacity) { return bytes_taken<GenerationScratch>(capacity); }

const int32_t* generate_rows(const Generation& generation, int4* output, int capacity, void* scratch,
                             cudaStream_t stream) {
  Arena arena(scratch);
  const GenerationScratch set(arena, capacity);
  const AxisWindows axes(generation.window);
  const bool from_coarse = generation.rows_are_coarse;
  const Candidates candidates{
      generation, {axes.x, from_coarse}, {axes.y, from_coarse}, {axes.z, from_coarse}};

  fill_words(set.slots, 2 * (set.slot_count + 1), 0, stream);
  Grid grid = grid_for(generation.rows.count, kClaimThreads);
  grid.blocks.y = ceil_div(candidates.choices(), kThreadClaims);
  launch_early(collect_cells, grid, stream, candidates, set, capacity);
  sort_rows({set.unsorted, set.tally, capacity, output}, set.sort, stream);
  return &set.tally->count;
}

}  // namespace latticebench::kernels
