#include "kernels/map/generate.hpp"

#include <numeric>

#include "kernels/common/launch.cuh"
#include "kernels/map/coords.cuh"
#include "kernels/map/fill.hpp"
#include "kernels/map/sort.hpp"

// A hash set drops the repeats first, so that only the distinct cells are sorted.
namespace lb::kernels {
namespace {

constexpr int kClaimThreads = 256;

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

  __device__ __forceinline__ bool cell_of(int64_t row, int choice, int4& cell) const {
    const int4 from = generation.rows.coords[row];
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

// One atomic publishes a cell of any size. A slot holds the cell itself if that fits 63 bits, and otherwise
// names the candidate that claimed it: its row plus one (31 bits), the top of its hash (16) and its choice
// (16).
using Slot = unsigned long long;
constexpr Slot kEmptySlot = 0;
constexpr Slot kHoldsCell = Slot{1} << 63;

// 9 bits of batch and 18 of each axis; kEmptySlot if the cell needs more.
__device__ __forceinline__ Slot slot_holding(int4 cell) {
  constexpr uint32_t kHalf = 1 << 17;
  const uint32_t x = cell.y + kHalf, y = cell.z + kHalf, z = cell.w + kHalf;
  if ((x | y | z) >= 2 * kHalf || static_cast<uint32_t>(cell.x) >= 1 << 9) return kEmptySlot;
  return kHoldsCell | static_cast<Slot>(cell.x) << 54 | Slot{x} << 36 | Slot{y} << 18 | z;
}

struct GenerationScratch {
  size_t slot_count;
  Slot* slots;
  int32_t* count;  // right after the slots, and cleared with them
  int4* unsorted;
  char* sort;

  GenerationScratch(Arena& arena, int capacity)
      : slot_count(hash_slot_count(capacity)),
        slots(arena.take<Slot>(slot_count)),
        count(arena.take<int32_t>(1)),
        unsorted(arena.take<int4>(capacity)),
        sort(arena.take<char>(sort_scratch_bytes(capacity))) {}
};

// Whether this candidate is the first to name its cell.
__device__ bool claim(const Candidates& candidates, const GenerationScratch& set, int capacity, int64_t row,
                      int choice, int4 cell) {
  const uint32_t hash = hash_row(cell);
  const uint32_t tag = (hash * 0x9E3779B1U) & 0xFFFF0000U;
  const Slot whole = slot_holding(cell);
  const Slot mine =
      whole != kEmptySlot ? whole : static_cast<Slot>(row + 1) << 32 | tag | static_cast<uint32_t>(choice);
  // The longest chain of probes sets the kernel's time, and a stride of each cell's own halves it.
  const uint32_t stride = tag >> 16 | 1;
  for (size_t probe = 0; probe < set.slot_count; ++probe) {
    const Slot holder =
        atomicCAS(&set.slots[(hash + probe * stride) & (set.slot_count - 1)], kEmptySlot, mine);
    if (holder == kEmptySlot) return true;
    if (holder == mine) return false;
    if (((holder | mine) & kHoldsCell) == 0 && (holder & 0xFFFF0000U) == tag) {
      int4 held;
      candidates.cell_of(static_cast<int64_t>(holder >> 32) - 1, static_cast<int>(holder & 0xFFFF), held);
      if (same_row(held, cell)) return false;
    }
    // Too small a capacity fills the set; the result is void by then.
    if (probe % 64 == 63 && atomicAdd(set.count, 0) > capacity) break;
  }
  return false;
}

__global__ void __launch_bounds__(kClaimThreads)
    collect_cells(Candidates candidates, GenerationScratch set, int capacity) {
  __shared__ int claimed;
  __shared__ int first;
  if (threadIdx.x == 0) claimed = 0;
  await_previous_kernel();
  __syncthreads();
  const int64_t row = thread_item();
  const int choice = blockIdx.y;
  int4 cell{};
  const bool is_new = row < candidates.generation.rows.count && candidates.cell_of(row, choice, cell) &&
                      candidates.is_inside(cell) && claim(candidates, set, capacity, row, choice, cell);
  const int rank = is_new ? atomicAdd(&claimed, 1) : 0;
  __syncthreads();
  if (threadIdx.x == 0 && claimed > 0) first = atomicAdd(set.count, claimed);
  __syncthreads();
  if (is_new && first + rank < capacity) set.unsorted[first + rank] = cell;
}

}  // namespace

size_t generation_scratch_bytes(int capacity) {
  Arena arena;
  GenerationScratch(arena, capacity);
  return arena.bytes();
}

const int32_t* generate_rows(const Generation& generation, int4* output, int capacity, void* scratch,
                             cudaStream_t stream) {
  Arena arena(scratch);
  const GenerationScratch set(arena, capacity);
  const AxisWindows axes(generation.window);
  const bool from_coarse = generation.rows_are_coarse;
  const Candidates candidates{
      generation, {axes.x, from_coarse}, {axes.y, from_coarse}, {axes.z, from_coarse}};

  fill_words(set.slots, 2 * set.slot_count + 1, 0, stream);
  Grid grid = grid_for(generation.rows.count, kClaimThreads);
  grid.blocks.y = candidates.x.choices * candidates.y.choices * candidates.z.choices;
  launch_early(collect_cells, grid, stream, candidates, set, capacity);
  sort_rows({set.unsorted, set.count, capacity, output}, set.sort, stream);
  return set.count;
}

}  // namespace lb::kernels
