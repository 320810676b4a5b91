#include "kernels/conv/pairs/tiles.cuh"
#include "kernels/conv/wgrad/outer_product.cuh"
#include "kernels/conv/wgrad/worker.cuh"

namespace latticebench::kernels {
namespace {

// Streams a worker's pairs into shared memory, reading their row numbers one step ahead.
template <class Tile>
class PairStream {
  using T = typename Tile::T;
  static constexpr int kPerChunk = 16 / sizeof(T);
  static constexpr int kChunks = Tile::kSide / kPerChunk;
  static constexpr int kLanes = kChunks % 16 == 0 ? 16 : kChunks % 8 == 0 ? 8 : 4;  // that copy one row
  static constexpr int kRowsAtOnce = Tile::kThreads / kLanes;
  static constexpr int kRows = Tile::kStepPairs / kRowsAtOnce;
  static_assert(kChunks % kLanes == 0 && Tile::kStepPairs % kRowsAtOnce == 0, "every thread copies as much");

 public:
  __device__ PairStream(const WgradArguments& arguments, const WgradBlock& block)
      : arguments_(arguments),
        block_(block),
        next_(block.share.turn * Tile::kStepPairs + threadIdx.x / kLanes) {
    block_.read_rows(arguments_.wgrad.edges, next_, kRowsAtOnce, rows_);
  }

  // Writes zeros for absent pairs.
  __device__ __forceinline__ void copy_step(T* stage) {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      T* target = stage + (threadIdx.x / kLanes + row * kRowsAtOnce) * Tile::kPitch;
      const int2 pair = rows_[row];
      copy_row(target, arguments_.features, pair.x, arguments_.pitch_in, block_.first_in);
      copy_row(target + Tile::kOperandValues, arguments_.gradient, pair.x < 0 ? -1 : pair.y,
               arguments_.pitch_out, block_.first_out);
    }
    next_ += block_.share.turns * Tile::kStepPairs;
    block_.read_rows(arguments_.wgrad.edges, next_, kRowsAtOnce, rows_);
  }

 private:
  __device__ __forceinline__ static void copy_row(T* target, const void* array, int row, int pitch,
                                                  int first) {
    const int own = threadIdx.x % kLanes * kPerChunk;
    const T* source = static_cast<const T*>(array) + int64_t{max(row, 0)} * pitch + first + own;
#pragma unroll
    for (int offset = 0; offset < Tile::kSide; offset += kLanes * kPerChunk) {
      copy_or_zero(shared_address(target + own + offset), source + offset,
                   row >= 0 && first + own + offset < pitch);
    }
  }

  const WgradArguments& arguments_;
  const WgradBlock& block_;
  int next_;
  int2 rows_[kRows];
};

template <class Tile>
__global__ void __launch_bounds__(Tile::kThreads, 2)
    portable_wgrad(const __grid_constant__ WgradArguments arguments) {
  extern __shared__ uint4 stage_memory[];
  auto* stages = reinterpret_cast<typename Tile::T*>(stage_memory);
  const WgradBlock block(arguments, Tile::kSide, Tile::kSide);
  if (block.share.pairs == 0) return;
  const int steps = block.steps(Tile::kStepPairs);

  PairStream<Tile> stream(arguments, block);
  Tile tile;
#pragma unroll 1
  for (int step = 1 - Tile::kStages; step < steps; ++step) {
    if (step >= 0) {
      await_copies<Tile::kStages - 2>();
      __syncthreads();  // this step has arrived, and the last one's stage is free
    }
    const int ahead = step + Tile::kStages - 1;
    if (ahead < steps) stream.copy_step(stages + ahead % Tile::kStages * Tile::kStageValues);
    commit_copies();
    if (step >= 0) tile.multiply(stages + step % Tile::kStages * Tile::kStageValues);
  }

  float* const sums = block.sums(arguments);
#pragma unroll
  for (int down = 0; down < Tile::kDown; ++down) {
#pragma unroll
    for (int across = 0; across < Tile::kAcross; across += 2) {
      store_square(arguments, sums, block.first_in + Tile::first_in() + 16 * down,
                   block.first_out + Tile::first_out() + 8 * across, tile.sums[down][across],
                   tile.sums[down][across + 1]);
    }
  }
}

// A step is kStepBytes of each channel.
// clang-format off
struct Usual { static constexpr int kWarpsDown = 2, kWarpsAcross = 2, kStepBytes = 64, kStages = 4; };
struct Side32 : Usual { static constexpr int kSide = 32, kStepBytes = 128; };
struct Side64 : Usual { static constexpr int kSide = 64; };
struct Side96 : Usual { static constexpr int kSide = 96, kWarpsAcross = 3, kStepBytes = 96, kStages = 3; };
struct Side128 : Usual { static constexpr int kSide = 128, kWarpsAcross = 4, kStages = 3; };
// clang-format on

}  // namespace

WgradKernel portable_wgrad_kernel(Dtype dtype, const WgradTile& tile) {
  WgradKernel kernel{};
  with_multiplicand(dtype, [&](auto type) {
    const auto offer = [&](auto config) {
      using Tile = OuterProductTile<decltype(type), decltype(config)>;
      if (tile.in == Tile::kSide && tile.out == Tile::kSide)
        kernel = {portable_wgrad<Tile>, Tile::kThreads, Tile::kSharedBytes};
    };
    offer(Side32{}), offer(Side64{}), offer(Side96{}), offer(Side128{});
  });
  return kernel;
}

}  // namespace latticebench::kernels
