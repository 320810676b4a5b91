#include "kernels/common/barrier.cuh"
#include "kernels/common/wgmma.cuh"
#include "kernels/conv/wgrad/worker.cuh"

// One warpgroup gathers both operands' rows into a ring of stages, and the others multiply. The sum runs over
// rows, so wgmma reads both operands transposed.
namespace lb::kernels {
namespace {

constexpr int kMostStages = 8;

// A panel is 64 channels of a step's rows, swizzled.
constexpr int kPanelChannels = 64;
constexpr int kPanelRows = 64;
constexpr int kPanelRowBytes = 128;
constexpr int kPanelBytes = kPanelRows * kPanelRowBytes;

template <int kTileIn, int kTileOut>
struct Shape {
  static constexpr int kIn = kTileIn;
  static constexpr int kOut = kTileOut;
  // Two narrow pairs lie side by side in a row, and their sums in the two squares on the diagonal.
  static constexpr int kRowPairs = kIn < kPanelChannels ? 2 : 1;
  static constexpr int kRowLanes = 8 / kRowPairs;  // that copy one pair
  static constexpr int kStepPairs = kPanelRows * kRowPairs;
  static constexpr int kInPanels = kIn * kRowPairs / kPanelChannels;
  static constexpr int kOutPanels = kOut * kRowPairs / kPanelChannels;
  static constexpr int kStageBytes = (kInPanels + kOutPanels) * kPanelBytes;
  static constexpr int kMultipliers = kInPanels > 1 ? 2 : 1;  // warpgroups, which share out the input panels
  static constexpr int kThreads = (kMultipliers + 1) * kWarpgroup;
  static constexpr int kLeastBlocks = kIn * kOut <= 64 * 64 ? 3 : 1;
};

#if LB_HOPPER

struct StageRing {
  uint32_t base;
  int stages;
  Barrier* filled;
  Barrier* emptied;
  int slot = 0;
  uint32_t parity = 0;

  __device__ void advance() {
    if (++slot == stages) slot = 0, parity ^= 1;
  }
};

// A lane's 16 bytes of each of an operand's panels. Channels that the operand lacks are never written: what
// the stage holds there reaches only sums that are not stored.
template <int kPanels>
class PanelCopier {
 public:
  __device__ PanelCopier(const void* array, int pitch, int channel)
      : first_(static_cast<const uint16_t*>(array) + channel),
        row_bytes_(2 * pitch),
        channels_left_(pitch - channel) {}

  // Writes zeros if `presence` is negative. Left to the compiler, the address and the two conditions take
  // four times the instructions.
  __device__ __forceinline__ void copy(uint32_t target, int row, int presence) const {
    const uint16_t* source;
    asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(source) : "r"(row), "r"(row_bytes_), "l"(first_));
#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel) {
      asm volatile(
          "{.reg .pred wanted, absent; setp.gt.s32 wanted, %2, %3; setp.lt.s32 absent, %4, 0;"
          "@wanted cp.async.cg.shared.global [%0], [%1], 16, absent;}" ::"r"(target + panel * kPanelBytes),
          "l"(source + panel * kPanelChannels), "r"(channels_left_), "r"(panel * kPanelChannels),
          "r"(presence)
          : "memory");
    }
  }

 private:
  const uint16_t* first_;
  int row_bytes_;
  int channels_left_;
};

// Each warp copies 16 rows of a step's panels. Its lanes hold the row numbers of a batch of steps, and read
// them a batch ahead, since those reads queue behind the copies.
template <class Tile>
__device__ __forceinline__ void gather_steps(const WgradArguments& arguments, const WgradBlock& block,
                                             StageRing ring) {
  constexpr int kBatchRegisters = Tile::kStageBytes <= 2 * kPanelBytes ? 4 : 2;
  constexpr int kWarpPairs = Tile::kStepPairs / 4;
  constexpr int kRegisterSteps = 32 / kWarpPairs;
  constexpr int kBatchSteps = kRegisterSteps * kBatchRegisters;
  const int lane = lane_id();
  const int first_row = threadIdx.x % kWarpgroup / 32 * 16;
  const int channel = lane % Tile::kRowLanes * 8;
  const PanelCopier<Tile::kInPanels> features(arguments.features, arguments.pitch_in,
                                              block.first_in + channel);
  const PanelCopier<Tile::kOutPanels> gradient(arguments.gradient, arguments.pitch_out,
                                               block.first_out + channel);
  const uint32_t first_target =
      ring.base + (first_row + lane / 8) * kPanelRowBytes + (lane % 8 ^ lane / 8) * 16;
  const int step_stride = block.share.turns * Tile::kStepPairs;
  int position = block.share.turn * Tile::kStepPairs + lane / kWarpPairs * step_stride +
                 first_row * Tile::kRowPairs + lane % kWarpPairs;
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
      ring.emptied[ring.slot].wait(ring.parity ^ 1);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        // Four rows on, the swizzle flips one bit.
        const uint32_t target =
            ((first_target + ring.slot * Tile::kStageBytes) ^ i % 2 * 64) + 4 * i * kPanelRowBytes;
        features.copy(target, pairs[i].x, pairs[i].x);
        gradient.copy(target + Tile::kInPanels * kPanelBytes, pairs[i].y, pairs[i].x);
      }
      ring.filled[ring.slot].arrive_after_copies();
      ring.advance();
    }
  }
  commit_copies();
  await_copies<0>();
}

// Adds the lower right square, which warps 2 and 3 hold, to the upper left.
__device__ __forceinline__ void fold_diagonal(float (&sums)[32], int warp) {
  __shared__ float lower[16][64];
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    if (warp >= 2) lower[i][threadIdx.x % 64] = sums[16 + i];
  }
  asm volatile("bar.sync 1, %0;" ::"n"(kWarpgroup) : "memory");
#pragma unroll
  for (int i = 0; i < 16; ++i) sums[i] += lower[i][threadIdx.x % 64];
}

template <class T, class Tile>
__device__ __forceinline__ void multiply_steps(const WgradArguments& arguments, const WgradBlock& block,
                                               StageRing ring, int warp) {
  constexpr int kPanels = Tile::kInPanels / Tile::kMultipliers;
  const int first_panel = warp / 4 * kPanels;
  float sums[kPanels][Tile::kOutPanels * kPanelChannels / 2] = {};
  for (int left = block.steps(Tile::kStepPairs); left > 0; --left) {
    const uint32_t stage = ring.base + ring.slot * Tile::kStageBytes;
    const uint64_t features =
        matrix_descriptor<kPanelRowBytes>(stage + first_panel * kPanelBytes, kPanelBytes);
    const uint64_t gradient =
        matrix_descriptor<kPanelRowBytes>(stage + Tile::kInPanels * kPanelBytes, kPanelBytes);
    ring.filled[ring.slot].wait(ring.parity);
    fence_async_proxy();
    for (auto& panel_sums : sums) pin(panel_sums);
    begin_wgmmas();
#pragma unroll
    for (int offset = 0; offset < kPanelBytes; offset += 16 * kPanelRowBytes) {
#pragma unroll
      for (int panel = 0; panel < kPanels; ++panel) {
        wgmma<T, true>(sums[panel], advanced(features, panel * kPanelBytes + offset),
                       advanced(gradient, offset));
      }
    }
    finish_wgmmas();
    for (auto& panel_sums : sums) pin(panel_sums);
    if (lane_id() == 0) ring.emptied[ring.slot].arrive();
    ring.advance();
  }

  if constexpr (Tile::kRowPairs == 2) {
    fold_diagonal(sums[0], warp);
    if (warp >= 2) return;
  }
  float* const target = block.sums(arguments);
#pragma unroll
  for (int panel = 0; panel < kPanels; ++panel) {
    const int first_in = block.first_in + (first_panel + panel) * kPanelChannels + warp % 4 * 16;
#pragma unroll
    for (int out = 0; out < Tile::kOut; out += 16) {
      store_square(arguments, target, first_in, block.first_out + out, &sums[panel][out / 2],
                   &sums[panel][out / 2 + 4]);
    }
  }
}

#endif

template <class T, class Tile>
__global__ void __launch_bounds__(Tile::kThreads, Tile::kLeastBlocks)
    warpgroup_wgrad([[maybe_unused]] const __grid_constant__ WgradArguments arguments) {
#if LB_HOPPER
  __shared__ Barrier filled[kMostStages], emptied[kMostStages];
  if (threadIdx.x < kMostStages) {
    filled[threadIdx.x].init(kWarpgroup);
    emptied[threadIdx.x].init(4 * Tile::kMultipliers);
  }
  __syncthreads();
  const WgradBlock block(arguments, Tile::kIn, Tile::kOut);
  if (block.share.pairs == 0) return;
  const StageRing ring{aligned_shared_base(), arguments.wgrad.tile.stages, filled, emptied};
  const int warp = warp_id();
  if (warp < 4 * Tile::kMultipliers) {
    multiply_steps<T, Tile>(arguments, block, ring, warp);
  } else {
    gather_steps<Tile>(arguments, block, ring);
  }
#else
  __trap();
#endif
}

template <class Tile>
WgradKernel kernel_of(Scalar scalar, int stages) {
  return {scalar == Scalar::f16 ? warpgroup_wgrad<__half, Tile> : warpgroup_wgrad<__nv_bfloat16, Tile>,
          Tile::kThreads, static_cast<size_t>(stages) * Tile::kStageBytes + kSwizzleAlignment};
}

}  // namespace

WgradKernel wgmma_wgrad_kernel(Scalar scalar, const WgradTile& tile) {
  if (size_of(scalar) != 2 || tile.stages < 1 || tile.stages > kMostStages) return {};
  if (tile.in == 32 && tile.out == 32) return kernel_of<Shape<32, 32>>(scalar, tile.stages);
  if (tile.in == 64 && tile.out == 64) return kernel_of<Shape<64, 64>>(scalar, tile.stages);
  if (tile.in == 128 && tile.out == 128) return kernel_of<Shape<128, 128>>(scalar, tile.stages);
  if (tile.in == 128 && tile.out == 256) return kernel_of<Shape<128, 256>>(scalar, tile.stages);
  if (tile.in == 256 && tile.out == 128) return kernel_of<Shape<256, 128>>(scalar, tile.stages);
  return {};
}

}  // namespace lb::kernels
