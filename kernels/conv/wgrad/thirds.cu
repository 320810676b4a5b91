#include "kernels/common/thirds.cuh"
#include "kernels/conv/wgrad/panel_tile.cuh"

// fp32. Rows pass through registers, where they become thirds, so every warp both gathers and multiplies:
// between the multiplies of one stage it fills the other, and loads the rows after those.
namespace latticebench::kernels {
namespace {

template <int kTileIn, int kTileOut>
struct Shape : PanelTile<kTileIn, kTileOut> {
  using Tile = PanelTile<kTileIn, kTileOut>;
  static constexpr int kPanels = Tile::kInPanels + Tile::kOutPanels;
  static constexpr int kThirdBytes = kPanels * kPanelBytes, kStageBytes = kThirds * kThirdBytes;
  static constexpr int kThreads = Tile::kMultipliers * kWarpgroup;
};

#if LB_HOPPER

// A piece is four channels of a row of a panel. Sixteen lanes share a row.
template <class Tile>
class PieceStream {
  static constexpr int kWarpRows = kPanelRows * 32 / Tile::kThreads, kWarpPairs = kWarpRows * Tile::kRowPairs;
  static constexpr int kPairLanes = 16 / Tile::kRowPairs;

 public:
  static constexpr int kPieces = kWarpRows / 2 * Tile::kPanels;

  __device__ PieceStream(const WgradArguments& arguments, const WgradBlock& block, int warp)
      : arguments_(arguments),
        block_(block),
        in_(block.first_in + lane_id() % kPairLanes * 4),
        out_(block.first_out + lane_id() % kPairLanes * 4),
        features_(arguments.features, arguments.pitch_in, in_),
        gradient_(arguments.gradient, arguments.pitch_out, out_),
        position_(block.share.turn * Tile::kStepPairs + warp * kWarpPairs + lane_id() % kWarpPairs) {
    const int row = warp * kWarpRows + lane_id() / 16;
    first_target_ = row * kPanelRowBytes + (lane_id() % 16 * 8 ^ row % 8 * 16);
    item_ = block.item_at(arguments.wgrad.edges, position_);
    look_ahead();
  }

  // Starts the next step's loads.
  __device__ __forceinline__ void load_step() {
#pragma unroll
    for (int first = 0; first < kPieces; first += Tile::kPanels) {
      const int holder = (first / Tile::kPanels * 32 + lane_id()) / kPairLanes;
      const int2 pair{__shfl_sync(kFullWarp, pairs_.x, holder), __shfl_sync(kFullWarp, pairs_.y, holder)};
#pragma unroll
      for (int panel = 0; panel < Tile::kPanels; ++panel) values_[first + panel] = load(pair, panel);
    }
    look_ahead();
  }

  __device__ __forceinline__ void store(int piece, uint32_t stage) {
    const int row = piece / Tile::kPanels * 2;
    const uint32_t target =
        stage + (first_target_ ^ row % 8 * 16) + row * kPanelRowBytes + piece % Tile::kPanels * kPanelBytes;
    uint2 thirds[kThirds];
    thirds_of(values_[piece], thirds);
#pragma unroll
    for (int third = 0; third < kThirds; ++third) {
      asm volatile("st.shared.v2.b32 [%0], {%1,%2};" ::"r"(target + third * Tile::kThirdBytes),
                   "r"(thirds[third].x), "r"(thirds[third].y)
                   : "memory");
    }
  }

 private:
  __device__ __forceinline__ void look_ahead() {
    pairs_ = block_.rows_of(arguments_.wgrad.edges, item_, position_);
    position_ += block_.share.turns * Tile::kStepPairs;
    item_ = block_.item_at(arguments_.wgrad.edges, position_);
  }

  __device__ __forceinline__ float4 load(int2 pair, int panel) const {
    const bool is_feature = panel < Tile::kInPanels;
    const int offset = (is_feature ? panel : panel - Tile::kInPanels) * kPanelChannels;
    const bool exists = pair.x >= 0 && (is_feature ? in_ + offset < arguments_.pitch_in
                                                   : out_ + offset < arguments_.pitch_out);
    float4 values{};
    asm volatile(
        "{.reg .pred exists; setp.ne.u32 exists, %5, 0; @exists ld.global.v4.f32 {%0,%1,%2,%3}, [%4];}"
        : "+f"(values.x), "+f"(values.y), "+f"(values.z), "+f"(values.w)
        : "l"((is_feature ? features_.at(pair.x) : gradient_.at(pair.y)) + offset), "r"(int{exists}));
    return values;
  }

  const WgradArguments& arguments_;
  const WgradBlock& block_;
  int in_, out_;
  Column<const float> features_, gradient_;
  int position_;
  uint32_t first_target_;
  int2 pairs_, item_;  // the lane's share of the warp's pairs in the next step, and in the one after
  float4 values_[kPieces];
};

// Does again, by plain multiplies, the stored sums that are not finite.
template <class Tile>
__device__ __forceinline__ void mend_sums(const WgradArguments& arguments, const WgradBlock& block) {
#pragma unroll 1
  for (int item = threadIdx.x; item < Tile::kIn * Tile::kOut; item += Tile::kThreads) {
    const int in = block.first_in + item / Tile::kOut, out = block.first_out + item % Tile::kOut;
    if (in >= arguments.wgrad.channels_in || out >= arguments.pitch_out) continue;
    float& stored = block.sums(arguments)[int64_t{in} * arguments.pitch_out + out];
    if (isfinite(stored)) continue;
    const Column<const float> features(arguments.features, arguments.pitch_in, in);
    const Column<const float> gradient(arguments.gradient, arguments.pitch_out, out);
    float sum = 0;
#pragma unroll 1
    for (int index = 0; index < block.steps(Tile::kStepPairs) * Tile::kStepPairs && !isnan(sum); ++index) {
      const int step = index / Tile::kStepPairs * block.share.turns + block.share.turn;
      const int position = step * Tile::kStepPairs + index % Tile::kStepPairs;
      const int2 pair =
          block.rows_of(arguments.wgrad.edges, block.item_at(arguments.wgrad.edges, position), position);
      if (pair.x >= 0) sum = fmaf(*features.at(pair.x), *gradient.at(pair.y), sum);
    }
    stored = sum;
  }
}

#endif

template <class Tile>
__global__ void __launch_bounds__(Tile::kThreads, 2 / Tile::kMultipliers)
    thirds_wgrad([[maybe_unused]] const __grid_constant__ WgradArguments arguments) {
#if LB_HOPPER
  const WgradBlock block(arguments, Tile::kIn, Tile::kOut);
  if (block.share.pairs == 0) return;
  const int warp = warp_id();
  const uint32_t base = warp_uniform(aligned_shared_base());
  PieceStream<Tile> stream(arguments, block, warp);
  constexpr int kPieces = PieceStream<Tile>::kPieces;
  stream.load_step();
#pragma unroll
  for (int piece = 0; piece < kPieces; ++piece) stream.store(piece, base);
  fence_async_proxy();
  stream.load_step();

  float sums[1][Tile::kSums] = {};
  const int steps = block.steps(Tile::kStepPairs);
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    __syncthreads();
    const uint32_t stage = base + step % 2 * Tile::kStageBytes;
    const uint64_t left = matrix_descriptor<kPanelRowBytes>(stage + warp / 4 * kPanelBytes, kPanelBytes);
    const uint64_t right =
        matrix_descriptor<kPanelRowBytes>(stage + Tile::kInPanels * kPanelBytes, kPanelBytes);
    float terms[Tile::kSums];
    begin_wgmmas();
    constexpr int kSlabs = kPanelRows / 16;
#pragma unroll
    for (int turn = 0; turn < kThirdProducts * kSlabs; ++turn) {
      const int product = turn / kSlabs, offset = turn % kSlabs * 16 * kPanelRowBytes;
      wgmma<__nv_bfloat16, true>(terms, advanced(left, left_third(product) * Tile::kThirdBytes + offset),
                                 advanced(right, right_third(product) * Tile::kThirdBytes + offset),
                                 turn > 0);
      if (turn < kPieces) stream.store(turn, base + (1 - step % 2) * Tile::kStageBytes);
      if (turn != kPieces - 1) continue;
      fence_async_proxy();
      // The branch also keeps the assembler from putting the loads off until the step's end.
      if (step + 2 < steps) stream.load_step();
      begin_wgmmas();
    }
    finish_wgmmas();
    fence_sums(terms);
#pragma unroll
    for (int i = 0; i < Tile::kSums; ++i) sums[0][i] += terms[i];
  }
  const bool is_finite = lower_sums(sums[0]);
  store_tile<Tile>(arguments, block, sums, warp);
  if (__syncthreads_or(!is_finite) != 0) mend_sums<Tile>(arguments, block);
#else
  __trap();
#endif
}

template <class Tile>
WgradKernel kernel_of() {
  return {thirds_wgrad<Tile>, Tile::kThreads, 2 * Tile::kStageBytes + kSwizzleAlignment};
}

}  // namespace

WgradKernel thirds_wgrad_kernel(const WgradTile& tile) {
  if (tile.in == 32 && tile.out == 32) return kernel_of<Shape<32, 32>>();
  if (tile.in == 64 && tile.out == 64) return kernel_of<Shape<64, 64>>();
  if (tile.in == 128 && tile.out == 96) return kernel_of<Shape<128, 96>>();
  if (tile.in == 128 && tile.out == 128) return kernel_of<Shape<128, 128>>();
  return {};
}

}  // namespace latticebench::kernels
