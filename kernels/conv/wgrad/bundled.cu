#include "kernels/conv/wgrad/panels.cuh"
#include "kernels/conv/wgrad/worker.cuh"

// At 64 channels a block has registers for nine taps' sums, so it reads a tile's gradient rows once for all
// of them. Each tile puts a panel of the gradient in the ring, then a panel of features for each tap that it
// has.
namespace latticebench::kernels {
namespace {

constexpr int kMultipliers = 3;  // warpgroups
constexpr int kGatherers = 4;    // warps
constexpr int kTapsEach = kMostBundleTaps / kMultipliers;
constexpr int kBundledThreads = (kMultipliers + 1) * kWarpgroup;
constexpr int kMostPanels = 28;
static_assert(kGroupRows == kPanelRows);

#if LB_HOPPER

__device__ __forceinline__ int panels_of(unsigned mask) { return mask == 0 ? 0 : 1 + __popc(mask); }

// A worker's tiles in turn, with their masks, which a warp reads 32 at a time and a batch ahead.
class TileCursor {
 public:
  __device__ TileCursor(const TapEdges& edges, const WorkerShare& share)
      : masks_(edges.bundles.masks),
        tile_(share.tap * edges.columns + share.turn),
        end_((share.tap + 1) * edges.columns),
        stride_(share.turns),
        coming_(read_masks(0)) {}

  __device__ int tile() const { return tile_; }
  __device__ int tiles_left() const { return ceil_div(end_ - tile_, stride_); }

  // The tile's mask, or 0 past the end; then moves on.
  __device__ __forceinline__ unsigned take() {
    if (taken_ % 32 == 0) {
      held_ = coming_;
      coming_ = read_masks(32);
    }
    tile_ += stride_;
    return __shfl_sync(kFullWarp, held_, taken_++ % 32);
  }

 private:
  __device__ unsigned read_masks(int ahead) const {
    const int tile = tile_ + (ahead + lane_id()) * stride_;
    return tile < end_ ? masks_[tile] : 0;
  }

  const uint16_t* masks_;
  int tile_;
  int end_;
  int stride_;
  unsigned coming_;
  unsigned held_ = 0;
  unsigned taken_ = 0;
};

// The gathering warps take the ring's panels in turn. These are the row numbers of one warp's panels of a
// tile.
struct TileRows {
  static constexpr int kMostOwn = ceil_div(kMostBundleTaps + 1, kGatherers);

  int own_panels;
  bool starts_with_gradient;
  int2 rows[kMostOwn];

  // `first` is the warp's first panel, counted from the tile's; it is left so for the next tile.
  __device__ __forceinline__ void read(const TapEdges& edges, TileCursor& cursor, int& first) {
    const int64_t tile = cursor.tile();
    const int panels = panels_of(cursor.take());
    own_panels = (panels - first + kGatherers - 1) / kGatherers;
    starts_with_gradient = first == 0;
    const int32_t* const sources = edges.sources + (tile * edges.bundles.width + first - 1) * kGroupRows;
#pragma unroll
    for (int own = 0; own < kMostOwn; ++own) {
      const int32_t* const list = own == 0 && starts_with_gradient ? edges.targets + tile * kGroupRows
                                                                   : sources + own * kGatherers * kGroupRows;
      rows[own] = {};
      if (own < own_panels) rows[own] = reinterpret_cast<const int2*>(list)[lane_id()];
    }
    first += own_panels * kGatherers - panels;
  }
};

// Row numbers are read a batch of tiles ahead, since those reads queue behind the copies.
__device__ __forceinline__ void gather_tiles(const WgradArguments& arguments, const WgradBlock& block,
                                             Pipeline<kMostPanels> ring, int warp) {
  constexpr int kBatchTiles = 4;
  const TapEdges& edges = arguments.wgrad.edges;
  const int lane = lane_id();
  const PanelCopier<1> features(arguments.features, arguments.pitch_in, block.first_in + lane % 8 * 8);
  const PanelCopier<1> gradient(arguments.gradient, arguments.pitch_out, block.first_out + lane % 8 * 8);
  const uint32_t first_target = first_copy_target(aligned_shared_base());
  ring.advance(warp);
  TileCursor cursor(edges, block.share);
  int left = cursor.tiles_left();
  int first_panel = warp;
  TileRows coming[kBatchTiles];
#pragma unroll
  for (TileRows& tile : coming) tile.read(edges, cursor, first_panel);

  for (; left > 0; left -= kBatchTiles) {
    TileRows batch[kBatchTiles];
#pragma unroll
    for (int i = 0; i < kBatchTiles; ++i) batch[i] = coming[i];
#pragma unroll
    for (TileRows& tile : coming) tile.read(edges, cursor, first_panel);
#pragma unroll 1
    for (int done = 0; done < kBatchTiles; ++done) {
#pragma unroll
      for (int own = 0; own < TileRows::kMostOwn; ++own) {
        if (own >= batch[0].own_panels) break;
        const bool is_gradient = own == 0 && batch[0].starts_with_gradient;
        const PanelCopier<1> copier = is_gradient ? gradient : features;
        // A split's targets count on from the earlier splits' rows.
        const int first_row = is_gradient ? block.share.tap * edges.bundles.rows : 0;
        const int2 held{batch[0].rows[own].x - first_row, batch[0].rows[own].y - first_row};
        int rows[kPanelRows / 4];
#pragma unroll
        for (int i = 0; i < kPanelRows / 4; ++i)
          rows[i] = __shfl_sync(kFullWarp, i % 2 == 0 ? held.x : held.y, i / 2 * 4 + lane / 8);
        ring.await_empty();
#pragma unroll
        for (int i = 0; i < kPanelRows / 4; ++i)
          copier.copy(copy_target(first_target + ring.slot() * kPanelBytes, i), rows[i], rows[i]);
        ring.full().arrive_after_copies();
        ring.advance(kGatherers);
      }
#pragma unroll
      for (int i = 1; i < kBatchTiles; ++i) batch[i - 1] = batch[i];
    }
  }
  commit_copies();
  await_copies<0>();
}

template <class T>
__device__ __forceinline__ void multiply_tiles(const WgradArguments& arguments, const WgradBlock& block,
                                               Pipeline<kMostPanels> ring, int warp) {
  const TapEdges& edges = arguments.wgrad.edges;
  // A diagonal of the 3 x 3 taps, so that a row or a column of them is shared between the warpgroups.
  const auto member = [&](int own) { return own * kMultipliers + (own + warp / 4) % kMultipliers; };
  float sums[kTapsEach][kPanelChannels / 2] = {};
  TileCursor cursor(edges, block.share);
  const uint32_t panels_base = aligned_shared_base();
  int held_slot = -1;
  const auto finish_tile = [&] {
    await_wgmmas<0>();
    if (held_slot >= 0) ring.release(held_slot);
    held_slot = -1;
  };
  // With room for two tiles, one is multiplied during the wait for the next.
  const bool overlaps = arguments.wgrad.tile.stages >= 2 * (kMostBundleTaps + 1);
  for (auto& tap_sums : sums) fence_sums(tap_sums);
  for (int left = cursor.tiles_left(); left > 0; --left) {
    const unsigned mask = cursor.take();
    if (mask == 0) continue;
    // A lane waits for, and later frees, one of the tile's panels.
    const int panels = panels_of(mask);
    const auto watched = ring.ahead(min(lane_id(), panels - 1));
    watched.await_full();
    __syncwarp();
    fence_async_proxy();
    finish_tile();
#pragma unroll
    for (int own = 0; own < kTapsEach; ++own) {
      if ((mask >> member(own) & 1) == 0) continue;
      const int slot = ring.ahead(1 + __popc(mask & ((1U << member(own)) - 1))).slot();
      begin_wgmmas();
      multiply_panels<T>(sums[own], panels_base + slot * kPanelBytes,
                         panels_base + ring.slot() * kPanelBytes);
      commit_wgmmas();
    }
    if (lane_id() < panels) held_slot = watched.slot();
    if (!overlaps) finish_tile();
    ring.advance(panels);
  }
  finish_tile();
  for (auto& tap_sums : sums) fence_sums(tap_sums);

#pragma unroll
  for (int own = 0; own < kTapsEach; ++own) {
    const int width = edges.bundles.width;
    if (member(own) >= width || block.share.tap * width + member(own) >= edges.bundles.taps) continue;
    float* const target = block.sums(arguments, member(own));
#pragma unroll
    for (int out = 0; out < kPanelChannels; out += 16) {
      store_square(arguments, target, block.first_in + warp % 4 * 16, block.first_out + out,
                   &sums[own][out / 2], &sums[own][out / 2 + 4]);
    }
  }
}

#endif

template <class T>
__global__ void __launch_bounds__(kBundledThreads, 1)
    bundled_wgrad([[maybe_unused]] const __grid_constant__ WgradArguments arguments) {
#if LB_HOPPER
  const auto ring = start_pipeline<kMostPanels>(arguments.wgrad.tile.stages, 1, 4 * kMultipliers);
  const WgradBlock block(arguments, kPanelChannels, kPanelChannels);
  if (block.share.pairs == 0) return;
  const int warp = warp_id();
  if (is_multiplier(warp, kMultipliers)) return multiply_tiles<T>(arguments, block, ring, warp);
  gather_tiles(arguments, block, ring, warp - 4 * kMultipliers);
#else
  __trap();
#endif
}

}  // namespace

WgradKernel bundled_wgrad_kernel(Dtype dtype, const WgradTile& tile) {
  // The ring must hold a whole tile, and a slot must always fall to the same warp.
  const bool ring_fits =
      tile.stages > kMostBundleTaps && tile.stages <= kMostPanels && tile.stages % kGatherers == 0;
  if (size_of(dtype) != 2 || tile.in != kPanelChannels || tile.out != kPanelChannels || !ring_fits) return {};
  return {dtype == Dtype::fp16 ? bundled_wgrad<__half> : bundled_wgrad<__nv_bfloat16>, kBundledThreads,
          static_cast<size_t>(tile.stages) * kPanelBytes + kSwizzleAlignment};
}

}  // namespace latticebench::kernels
