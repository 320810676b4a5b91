#include "kernels/conv/wgrad/division.hpp"

#include "kernels/common/warp.cuh"

namespace latticebench::kernels {
namespace {

// Workers are sorted by their load into this many classes.
constexpr int kLoadClasses = 16;

// The tap's first item whose y is at least `column`.
__device__ int first_item_from(const TapEdges& edges, int tap, int column) {
  const int low = edges.lists.starts[tap], high = edges.lists.starts[tap + 1];
  if (column == 0) return low;
  if (column == edges.columns) return high;
  return partition_point(low, high, [&](int item) { return edges.lists.pairs[item].y < column; });
}

// The fewest pairs per worker, in whole groups, with which the workers suffice.
__device__ int least_load(const TapShare* shares, int taps, int workers) {
  int longest = 0;
  for (int tap = lane_id(); tap < taps; tap += 32) longest = max(longest, shares[tap].pairs);
  const int most_groups = ceil_div<int>(~warp_min(~longest), kGroupRows);
  const auto needs_more = [&](int groups) {
    unsigned needed = 0;
    for (int tap = lane_id(); tap < taps; tap += 32)
      needed += ceil_div(shares[tap].pairs, groups * kGroupRows);
    // The cap keeps the sum from wrapping.
    return warp_sum(min(needed, 1U << 20)) > static_cast<unsigned>(workers);
  };
  return kGroupRows * partition_point(kLeastSharePairs / kGroupRows, most_groups, needs_more);
}

// A warp per band. A lane reads only the TapShares that it wrote.
__global__ void divide_band(TapEdges edges, Division division) {
  await_previous_kernel();
  const int taps = edges.lists.taps;
  const int band = blockIdx.x;
  const auto first_column = [&](int64_t of_band) {
    return static_cast<int>(of_band * edges.columns / division.bands);
  };
  TapShare* const shares = division.taps + int64_t{band} * taps;
  for (int tap = lane_id(); tap < taps; tap += 32) {
    const int first = first_item_from(edges, tap, first_column(band));
    const int end = first_item_from(edges, tap, first_column(band + 1));
    shares[tap] = {first, (end - first) * edges.item_pairs(), 0, 0};
  }

  const int load = least_load(shares, taps, division.band_workers);
  int next_worker = band * division.band_workers;
  for (int load_class = kLoadClasses; load_class >= 0; --load_class) {
    for (int first_tap = 0; first_tap < taps; first_tap += 32) {
      const int tap = first_tap + lane_id();
      TapShare share = tap < taps ? shares[tap] : TapShare{};
      share.workers = ceil_div(share.pairs, load);
      if (share.workers > 0 && share.pairs / share.workers / (load / kLoadClasses) != load_class)
        share.workers = 0;
      share.first_worker = next_worker + static_cast<int>(warp_prefix(share.workers));
      next_worker += static_cast<int>(warp_sum(share.workers));
      if (share.workers > 0) shares[tap] = share;
      for (int turn = 0; turn < share.workers; ++turn) {
        division.workers[share.first_worker + turn] = {share.first_item, share.pairs,
                                                       static_cast<uint16_t>(turn),
                                                       static_cast<uint16_t>(share.workers), tap};
      }
    }
  }
  const int end = (band + 1) * division.band_workers;
  for (int idle = next_worker + lane_id(); idle < end; idle += 32) division.workers[idle] = {};
}

}  // namespace

Division lay_out_division(int taps, int bands, int band_workers, Arena& arena) {
  Division division{bands, band_workers};
  division.taps = arena.take<TapShare>(static_cast<size_t>(bands) * taps);
  division.workers = arena.take<WorkerShare>(division.worker_count());
  return division;
}

void divide_edges(const TapEdges& edges, const Division& division, cudaStream_t stream) {
  launch_early(divide_band, {dim3(division.bands), dim3(32)}, stream, edges, division);
}

}  // namespace latticebench::kernels
