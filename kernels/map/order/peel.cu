#include "kernels/common/warp.cuh"
#include "kernels/map/row_order.hpp"

// Peeling picks one tile at a time: from the rows that are left, it drops those with the rarest tap, again
// and again, while a tile's worth remains. On LiDAR scans its tiles multiply about 15% fewer rows than sorted
// ones. Row sets are bitsets, so that a step is a few population counts.
namespace latticebench::kernels {
namespace {

constexpr int kWords = 8;
constexpr int kWarpRows = 32 * kWords;
constexpr int kMostWarps = kOrderBlock / kWarpRows;

// A warp's share of a set of rows; every lane holds the same bits.
struct RowBits {
  uint32_t words[kWords];
};

__device__ __forceinline__ unsigned count_rows(const RowBits& rows) {
  return count_bits(rows.words, [](uint32_t word) { return word; });
}

// Each lane's sum over the block's warps. Two running totals take turns, so one barrier a sum is enough.
class BlockSums {
 public:
  __device__ BlockSums() {
    __shared__ unsigned totals[2][32];
    now_ = {&totals[0][lane_id()], 0};
    next_ = {&totals[1][lane_id()], 0};
    if (threadIdx.x < 32) *now_.total = *next_.total = 0;
    __syncthreads();
  }

  __device__ void add(unsigned value) const { atomicAdd(now_.total, value); }

  // What was added since the last call. The whole block must call it.
  __device__ unsigned finish() {
    __syncthreads();
    const Turn ended{now_.total, *now_.total};
    const unsigned sum = ended.seen - now_.seen;
    now_ = next_;
    next_ = ended;
    return sum;
  }

 private:
  struct Turn {
    unsigned* total;
    unsigned seen;
  };
  Turn now_, next_;
};

// The rows that the next tiles may take. Lane t stands for tap t.
struct Candidates {
  RowBits rows;
  int count;
  int count_after_drop = 0;  // of the rows left just after this lane's tap was dropped; 0 if it was not

  __device__ bool warp_has_any() const {
    uint32_t any = 0;
#pragma unroll
    for (const uint32_t word : rows.words) any |= word;
    return any != 0;
  }

  // Early drops are much the same from one tile to the next, so those that leave plenty of rows are kept.
  __device__ void restart(const RowBits& left, int left_count, const uint32_t (&masks)[kWords],
                          int tile_rows) {
    constexpr int kPlentyTiles = 8;
    if (count_after_drop < kPlentyTiles * tile_rows) count_after_drop = 0;
    const unsigned dropped = __ballot_sync(kFullWarp, count_after_drop > 0);
    count = static_cast<int>(warp_min(count_after_drop > 0 ? count_after_drop : left_count));
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      rows.words[word] = left.words[word] & __ballot_sync(kFullWarp, (masks[word] & dropped) == 0);
    }
  }

  __device__ void drop_rare_taps(const RowBits& with_tap, int tile_rows, BlockSums& sums) {
    // The rows come sorted by their rare taps, so most warps soon have none.
    for (bool has_any = warp_has_any();;) {
      if (has_any) {
        RowBits users;
#pragma unroll
        for (int word = 0; word < kWords; ++word) users.words[word] = rows.words[word] & with_tap.words[word];
        sums.add(count_rows(users));
      }
      const unsigned frequency = sums.finish();
      const unsigned rarest = warp_min(frequency == 0 ? ~0U : frequency * 32 + lane_id());
      // With no tap in use, this takes away more rows than there are.
      if (count - static_cast<int>(rarest / 32) < tile_rows) return;
      count -= static_cast<int>(rarest / 32);
      if (lane_id() == static_cast<int>(rarest % 32)) count_after_drop = count;
      if (!has_any) continue;
#pragma unroll
      for (int word = 0; word < kWords; ++word) {
        rows.words[word] &= ~__shfl_sync(kFullWarp, with_tap.words[word], rarest % 32);
      }
      has_any = warp_has_any();
    }
  }
};

// A block peels one run of `span` rows into tiles. `from` and `to` may be the same. blockIdx.y is the split.
__global__ __launch_bounds__(32 * kMostWarps) void peel(RowOrder from, RowOrder to, int span, int tile_rows) {
  BlockSums sums;
  await_previous_kernel();
  const int64_t first = int64_t{blockIdx.y} * from.count + blockIdx.x * span;
  const int count = min(span, from.count - static_cast<int>(blockIdx.x) * span);
  int32_t rows[kWords];
  uint32_t masks[kWords];
  RowBits with_tap, left;
#pragma unroll
  for (int word = 0; word < kWords; ++word) {
    const int position = threadIdx.x / 32 * kWarpRows + word * 32 + lane_id();
    rows[word] = position < count ? from.rows[first + position] : -1;
    masks[word] = position < count ? from.masks[first + position] : 0;
    with_tap.words[word] = transpose_bits(masks[word]);
    left.words[word] = __ballot_sync(kFullWarp, rows[word] >= 0);
  }
  const int warp = warp_id();
  int places[kWords] = {};
  Candidates candidates;
  for (int done = 0; done < count;) {
    candidates.restart(left, count - done, masks, tile_rows);
    int end = count;
    if (count - done > tile_rows) {
      candidates.drop_rare_taps(with_tap, tile_rows, sums);
      end = done + (candidates.count & -tile_rows);
    }
    // Lane w sums the warps before warp w.
    const unsigned in_warp = count_rows(candidates.rows);
    sums.add(lane_id() > warp ? in_warp : 0);
    int word_first = done + __shfl_sync(kFullWarp, sums.finish(), warp);
    if (in_warp > 0) {
#pragma unroll
      for (int word = 0; word < kWords; ++word) {
        const uint32_t bits = candidates.rows.words[word];
        const int position = word_first + __popc(bits & ((1U << lane_id()) - 1));
        const bool taken = (bits >> lane_id() & 1) != 0 && position < end;
        places[word] = taken ? position : places[word];
        left.words[word] &= ~__ballot_sync(kFullWarp, taken);
        word_first += __popc(bits);
      }
    }
    candidates.count_after_drop -= end - done;
    done = end;
  }
#pragma unroll
  for (int word = 0; word < kWords; ++word) {
    if (rows[word] < 0) continue;
    to.rows[first + places[word]] = rows[word];
    to.masks[first + places[word]] = masks[word];
  }
}

void launch_peel(const RowOrder& from, const RowOrder& to, int span, int tile_rows, cudaStream_t stream) {
  const Grid grid{dim3(ceil_div(from.count, span), from.splits), 32 * ceil_div(span, kWarpRows)};
  launch_early(peel, grid, stream, from, to, span, tile_rows);
}

}  // namespace

void peel_tiles(const RowOrder& sorted, int tile_rows, const RowOrder& peeled, cudaStream_t stream) {
  // A block's time grows with its tiles, so short tiles come from shorter runs.
  constexpr int kTilesPerRun = 32;
  launch_peel(sorted, peeled, min(kTilesPerRun * tile_rows, kOrderBlock), tile_rows, stream);
  if (tile_rows > 64) launch_peel(peeled, peeled, tile_rows, 64, stream);
}

}  // namespace latticebench::kernels
