#include "kernels/common/warp.cuh"
#include "kernels/map/row_order.hpp"

// Peeling picks one tile at a time: from the rows that are left, it drops those with the rarest tap, again
// and again, while a tile's worth remains. On LiDAR scans its tiles multiply about 15% fewer rows than sorted
// ones. Row sets are bitsets, so that a step is a few population counts.
namespace lb::kernels {
namespace {

constexpr int kWords = 8;
constexpr int kWarpRows = 32 * kWords;
constexpr int kMostWarps = kOrderBlock / kWarpRows;

// A warp's share of a set of rows; every lane holds the same bits.
struct RowBits {
  uint32_t words[kWords];
};

// Each lane's sum over the block's warps. Two buffers take turns, so one barrier a sum is enough.
class BlockSums {
 public:
  __device__ unsigned over_warps_below(int warp_limit, unsigned value) {
    __shared__ unsigned values[2][kMostWarps][32];
    turn_ ^= 1;
    values[turn_][threadIdx.x / 32][lane_id()] = value;
    __syncthreads();
    unsigned sum = 0;
#pragma unroll
    for (int warp = 0; warp < kMostWarps; ++warp)
      sum += warp < warp_limit ? values[turn_][warp][lane_id()] : 0;
    return sum;
  }

 private:
  int turn_ = 0;
};

// Narrows the candidates, of which there are `count`, and returns how many remain. Lane t has the rows with
// tap t.
__device__ int drop_rare_taps(RowBits& candidates, int count, const RowBits& with_tap, int tile_rows,
                              BlockSums& sums) {
  while (true) {
    unsigned frequency = 0;
#pragma unroll
    for (int word = 0; word < kWords; ++word)
      frequency += __popc(candidates.words[word] & with_tap.words[word]);
    frequency = sums.over_warps_below(blockDim.x / 32, frequency);
    const unsigned rarest = warp_min(frequency == 0 ? ~0U : frequency * 32 + lane_id());
    if (rarest == ~0U || count - static_cast<int>(rarest / 32) < tile_rows) return count;
    count -= rarest / 32;
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      candidates.words[word] &= ~__shfl_sync(kFullWarp, with_tap.words[word], rarest % 32);
    }
  }
}

// A block peels one run of `span` rows into tiles. `from` and `to` may be the same. blockIdx.y is the split.
__global__ __launch_bounds__(32 * kMostWarps) void peel(RowOrder from, RowOrder to, int span, int tile_rows) {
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
  BlockSums sums;
  for (int done = 0; done < count;) {
    RowBits candidates = left;
    int end = count;
    if (count - done > tile_rows) {
      end =
          done + drop_rare_taps(candidates, count - done, with_tap, tile_rows, sums) / tile_rows * tile_rows;
    }
    unsigned in_warp = 0;
#pragma unroll
    for (const uint32_t word : candidates.words) in_warp += __popc(word);
    int word_first = done + sums.over_warps_below(threadIdx.x / 32, in_warp);
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      const uint32_t bits = candidates.words[word];
      const int position = word_first + __popc(bits & ((1U << lane_id()) - 1));
      const bool taken = (bits >> lane_id() & 1) != 0 && position < end;
      if (taken) to.rows[first + position] = rows[word], to.masks[first + position] = masks[word];
      left.words[word] &= ~__ballot_sync(kFullWarp, taken);
      word_first += __popc(bits);
    }
    done = end;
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

}  // namespace lb::kernels
