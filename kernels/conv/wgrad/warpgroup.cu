#include "kernels/conv/wgrad/panel_tile.cuh"

// One warpgroup gathers both operands' rows into a ring of stages, and the others multiply.
namespace latticebench::kernels {
namespace {

constexpr int kMostStages = 8;

template <int kTileIn, int kTileOut>
struct Shape : PanelTile<kTileIn, kTileOut> {
  using Tile = PanelTile<kTileIn, kTileOut>;
  static constexpr int kStageBytes = (Tile::kInPanels + Tile::kOutPanels) * kPanelBytes;
  static constexpr int kThreads = (Tile::kMultipliers + 1) * kWarpgroup;
  static constexpr int kLeastBlocks = kTileIn * kTileOut <= 64 * 64 ? 3 : 1;
};

#if LB_HOPPER

// Each warp copies 16 rows of a step's panels. Its lanes hold their numbers for a batch of steps, and read
// them a batch ahead, since those reads queue behind the copies.
template <class Tile>
__device__ __forceinline__ void gather_steps(const WgradArguments& arguments, const WgradBlock& block,
                                             Pipeline<kMostStages> ring) {
  constexpr int kBatchRegisters = Tile::kStageBytes <= 2 * kPanelBytes ? 4 : 2;
  constexpr int kWarpPairs = Tile::kStepPairs / 4;
  constexpr int kRegisterSteps = 32 / kWarpPairs;
  constexpr int kBatchSteps = kRegisterSteps * kBatchRegisters;
  const int lane = lane_id();

  const int channel = lane % Tile::kRowLanes * 8;
  const PanelCopier<Tile::kInPanels> features(arguments.features, arguments.pitch_in,
                                              block.first_in + channel);
  const PanelCopier<Tile::kOutPanels> gradient(arguments.gradient, arguments.pitch_out,
                                               block.first_out + channel);
  const int warp = threadIdx.x % kWarpgroup / 32;
  const uint32_t first_target = first_copy_target(aligned_shared_base() + warp * 16 * kPanelRowBytes);
  const int step_stride = block.share.turns * Tile::kStepPairs;
  int position = block.share.turn * Tile::kStepPairs + lane / kWarpPairs * step_stride + warp * kWarpPairs +
                 lane % kWarpPairs;
  int2 coming[kBatchRegisters];
  block.read_rows(arguments.wgrad.edges, position, kRegisterSteps * step_stride, coming);

  for (int left = block.steps(Tile::kStepPairs); left > 0; left -= kBatchSteps) {
    int2 batch[kBatchRegisters];
#pragma unroll
    for (int i = 0; i < kBatchRegisters; ++i) batch[i] = coming[i];
    position += kBatchSteps * step_stride;
    block.read_rows(arguments.wgrad.edges, position, kRegisterSteps * step_stride, coming);
#pragma unroll
    for (int step = 0; step < kBatchSteps; ++step) {
      if (step >= left) break;
      int2 pairs[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int holder = step % kRegisterSteps * kWarpPairs + (32 * i + lane) / Tile::kRowLanes;
        const int2 held = batch[step / kRegisterSteps];
        pairs[i] = {__shfl_sync(kFullWarp, held.x, holder), __shfl_sync(kFullWarp, held.y, holder)};
      }
      ring.await_empty();
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const uint32_t target = copy_target(first_target + ring.slot() * Tile::kStageBytes, i);
        features.copy(target, pairs[i].x, pairs[i].x);
        gradient.copy(target + Tile::kInPanels * kPanelBytes, pairs[i].y, pairs[i].x);
      }
      ring.full().arrive_after_copies();
      ring.advance();
    }
  }
  commit_copies();
  await_copies<0>();
}

template <class T, class Tile>
__device__ __forceinline__ void multiply_steps(const WgradArguments& arguments, const WgradBlock& block,
                                               Pipeline<kMostStages> ring, int warp) {
  constexpr int kPanels = Tile::kInPanels / Tile::kMultipliers;
  const int first_panel = warp / 4 * kPanels;
  float sums[kPanels][Tile::kSums] = {};
  for (int left = block.steps(Tile::kStepPairs); left > 0; --left) {
    const uint32_t stage = aligned_shared_base() + ring.slot() * Tile::kStageBytes;
    ring.await_full();
    fence_async_proxy();
    for (auto& panel_sums : sums) fence_sums(panel_sums);
    begin_wgmmas();
#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel) {
      multiply_panels<T>(sums[panel], stage + (first_panel + panel) * kPanelBytes,
                         stage + Tile::kInPanels * kPanelBytes);
    }
    finish_wgmmas();
    for (auto& panel_sums : sums) fence_sums(panel_sums);
    if (lane_id() == 0) ring.release();
    ring.advance();
  }

  store_tile<Tile>(arguments, block, sums, warp);
}

#endif

template <class T, class Tile>
__global__ void __launch_bounds__(Tile::kThreads, Tile::kLeastBlocks)
    warpgroup_wgrad([[maybe_unused]] const __grid_constant__ WgradArguments arguments) {
#if LB_HOPPER
  const auto ring = start_pipeline<kMostStages>(arguments.wgrad.tile.stages, 4, 4 * Tile::kMultipliers);
  const WgradBlock block(arguments, Tile::kIn, Tile::kOut);
  if (block.share.pairs == 0) return;
  const int warp = warp_id();
  if (is_multiplier(warp, Tile::kMultipliers)) return multiply_steps<T, Tile>(arguments, block, ring, warp);
  gather_steps<Tile>(arguments, block, ring);
#else
  __trap();
#endif
}

template <class Tile>
WgradKernel kernel_of(Dtype dtype, int stages) {
  return {dtype == Dtype::fp16 ? warpgroup_wgrad<__half, Tile> : warpgroup_wgrad<__nv_bfloat16, Tile>,
          Tile::kThreads, static_cast<size_t>(stages) * Tile::kStageBytes + kSwizzleAlignment};
}

}  // namespace

WgradKernel wgmma_wgrad_kernel(Dtype dtype, const WgradTile& tile) {
  if (dtype == Dtype::fp32) return thirds_wgrad_kernel(tile);
  if (size_of(dtype) != 2 || tile.stages < 1 || tile.stages > kMostStages) return {};
  if (tile.in == 32 && tile.out == 32) return kernel_of<Shape<32, 32>>(dtype, tile.stages);
  if (tile.in == 64 && tile.out == 64) return kernel_of<Shape<64, 64>>(dtype, tile.stages);
  if (tile.in == 128 && tile.out == 128) return kernel_of<Shape<128, 128>>(dtype, tile.stages);
  if (tile.in == 128 && tile.out == 256) return kernel_of<Shape<128, 256>>(dtype, tile.stages);
  if (tile.in == 256 && tile.out == 128) return kernel_of<Shape<256, 128>>(dtype, tile.stages);
  return {};
}

}  // namespace latticebench::kernels
