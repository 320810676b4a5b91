#include "kernels/conv/pair_wgrad.hpp"

#include <algorithm>

#include "kernels/conv/pair_tiles.cuh"
#include "kernels/conv/pair_wgrad_tile.cuh"

namespace lb::kernels {
namespace {

// Below this a block's partial sums cost more than its products.
constexpr int kLeastShare = 128;

// The block with tile number n writes partials[n], [pitch_in, pitch_out].
struct WgradArrays {
  const void* features;
  const void* gradient;
  float* partials;
  int pitch_in;
  int pitch_out;

  __host__ __device__ int64_t partial_size() const { return int64_t{pitch_in} * pitch_out; }
};

WgradArrays arrays_of(const PairWgrad& wgrad, const void* features, const void* gradient, void* workspace) {
  return {features, gradient, static_cast<float*>(workspace), aligned_pitch(wgrad.scalar, wgrad.channels_in),
          aligned_pitch(wgrad.scalar, wgrad.channels_out)};
}

// Streams a block's pairs into shared memory, reading their row numbers one step ahead. A tap's blocks take
// its steps in turn, so all blocks of all taps sweep the rows together and find them in L2.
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
  __device__ PairStream(const int2* pairs, const TapTiles& tap, int turn)
      : pairs_(pairs + tap.begin),
        count_(tap.pairs),
        stride_(tap.tiles * Tile::kStepPairs),
        next_(turn * Tile::kStepPairs + threadIdx.x / kLanes) {
    read_rows();
  }

  // Past the tap's end it writes zeros.
  __device__ __forceinline__ void copy_step(T* stage, const WgradArrays& arrays, int2 first_channels) {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      T* target = stage + (threadIdx.x / kLanes + row * kRowsAtOnce) * Tile::kPitch;
      copy_row(target, arrays.features, rows_[row].x, arrays.pitch_in, first_channels.x);
      copy_row(target + Tile::kOperandValues, arrays.gradient, rows_[row].y, arrays.pitch_out,
               first_channels.y);
    }
    next_ += stride_;
    read_rows();
  }

 private:
  __device__ __forceinline__ void read_rows() {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const int index = next_ + row * kRowsAtOnce;
      rows_[row] = index < count_ ? pairs_[index] : int2{-1, -1};
    }
  }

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

  const int2* pairs_;
  int count_;
  int stride_;
  int next_;
  int2 rows_[kRows];
};

template <class Tile>
__device__ __forceinline__ void store_partial(const Tile& tile, const WgradArrays& arrays,
                                              int2 first_channels) {
  const int lane = threadIdx.x % 32;
  float* partial = arrays.partials + blockIdx.y * arrays.partial_size();
#pragma unroll
  for (int row = 0; row < 2 * Tile::kDown; ++row) {
    const int in = first_channels.x + Tile::first_in() + 8 * row + lane / 4;
#pragma unroll
    for (int across = 0; across < Tile::kAcross; ++across) {
      const int out = first_channels.y + Tile::first_out() + 8 * across + 2 * (lane % 4);
      const float* two = &tile.sums[row / 2][across][row % 2 * 2];
      if (in < arrays.pitch_in && out < arrays.pitch_out) {
        *reinterpret_cast<float2*>(partial + in * arrays.pitch_out + out) = {two[0], two[1]};
      }
    }
  }
}

// x runs over squares of channels and y over tile numbers.
template <class Tile>
__global__ void __launch_bounds__(Tile::kThreads, 2) pair_wgrad_kernel(PairWgrad wgrad, WgradArrays arrays) {
  extern __shared__ uint4 stage_memory[];
  auto* stages = reinterpret_cast<typename Tile::T*>(stage_memory);
  await_previous_kernel();
  const TapTiles tap = tiles_around(wgrad.lists, wgrad.share, blockIdx.y);
  const int turn = blockIdx.y - tap.first_number;
  if (turn >= tap.tiles) return;
  const int steps = ceil_div(ceil_div(tap.pairs, Tile::kStepPairs) - turn, tap.tiles);
  const int squares_across = ceil_div(wgrad.channels_out, Tile::kSide);
  const int square = blockIdx.x;
  const int2 first_channels{square / squares_across * Tile::kSide, square % squares_across * Tile::kSide};

  PairStream<Tile> stream(wgrad.lists.pairs, tap, turn);
  const auto request = [&](int step) {
    if (step < steps)
      stream.copy_step(stages + step % Tile::kStages * Tile::kStageValues, arrays, first_channels);
    commit_copies();
  };
  for (int step = 0; step < Tile::kStages - 1; ++step) request(step);
  Tile tile;
  for (int step = 0; step < steps; ++step) {
    await_copies<Tile::kStages - 2>();
    __syncthreads();  // this step has arrived, and the last one's stage is free
    request(step + Tile::kStages - 1);
    tile.multiply(stages + step % Tile::kStages * Tile::kStageValues);
  }
  store_partial(tile, arrays, first_channels);
}

// A thread owns four output channels of the tap blockIdx.y; threads in y share its partial sums.
__global__ void __launch_bounds__(kRowBlockThreads)
    add_tap_partials(PairWgrad wgrad, WgradArrays arrays, float* grad_weights) {
  await_previous_kernel();
  const TapTiles tap = tiles_of_tap(wgrad.lists, wgrad.share, blockIdx.y);
  const int item = 4 * static_cast<int>(thread_item());
  const int in = item / arrays.pitch_out;
  const int out = item % arrays.pitch_out;
  const int parts = in < wgrad.channels_in ? tap.tiles : 0;
  Floats<4> sums{};
#pragma unroll 8
  for (int part = threadIdx.y; part < parts; part += blockDim.y) {
    const float* partial = arrays.partials + (tap.first_number + part) * arrays.partial_size();
    const auto term = same_bits<Floats<4>>(*reinterpret_cast<const float4*>(partial + item));
#pragma unroll
    for (int index = 0; index < 4; ++index) sums[index] += term[index];
  }
  sums = fold_block_rows(sums, Add{});
  if (threadIdx.y != 0 || in >= wgrad.channels_in) return;
  float* target = grad_weights + (int64_t{tap.tap} * wgrad.channels_in + in) * wgrad.channels_out + out;
  if (wgrad.channels_out % 4 == 0 && out < wgrad.channels_out) return store_floats(target, sums);
#pragma unroll
  for (int index = 0; index < 4; ++index) {
    if (out + index < wgrad.channels_out) target[index] = sums[index];
  }
}

struct TileKernel {
  void (*function)(PairWgrad, WgradArrays);
  int threads;
  size_t shared_bytes;
};

template <class Tile>
TileKernel tile_kernel() {
  return {pair_wgrad_kernel<Tile>, Tile::kThreads, Tile::kSharedBytes};
}

TileKernel kernel_of(const PairWgrad& wgrad) {
  TileKernel kernel{};
  with_multiplicand(wgrad.scalar, [&](auto type) {
    using T = decltype(type);
    kernel = wgrad.tile == PairWgradTile::c32   ? tile_kernel<OuterProductTile<T, 32, 2, 2, 128, 4>>()
             : wgrad.tile == PairWgradTile::c64 ? tile_kernel<OuterProductTile<T, 64, 2, 2, 64, 4>>()
             : wgrad.tile == PairWgradTile::c96 ? tile_kernel<OuterProductTile<T, 96, 2, 3, 96, 3>>()
                                                : tile_kernel<OuterProductTile<T, 128, 2, 4, 64, 3>>();
  });
  return kernel;
}

int channel_squares(const PairWgrad& wgrad) {
  const int side = static_cast<int>(wgrad.tile);
  return ceil_div(wgrad.channels_in, side) * ceil_div(wgrad.channels_out, side);
}

int resident_blocks(const TileKernel& kernel) {
  int per_multiprocessor = 0;
  check(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(kernel.shared_bytes)),
        "reserving shared memory");
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_multiprocessor, kernel.function, kernel.threads,
                                                      kernel.shared_bytes),
        "counting resident blocks");
  return per_multiprocessor * multiprocessor_count();
}

}  // namespace

int pair_wgrad_share(const PairWgrad& wgrad, int waves) {
  const int numbers = waves * resident_blocks(kernel_of(wgrad)) / channel_squares(wgrad);
  // Rounding up can cost each tap one more block.
  const int shares = std::max({numbers - wgrad.lists.taps, numbers / 2, 1});
  return std::max(ceil_div(wgrad.lists.capacity, shares), kLeastShare);
}

size_t pair_wgrad_workspace(const PairWgrad& wgrad) {
  return sizeof(float) * tile_number_bound(wgrad.lists, wgrad.share) *
         arrays_of(wgrad, nullptr, nullptr, nullptr).partial_size();
}

void pair_wgrad(const PairWgrad& wgrad, const void* features, const void* gradient, float* grad_weights,
                void* workspace, cudaStream_t stream) {
  const WgradArrays arrays = arrays_of(wgrad, features, gradient, workspace);
  const TileKernel kernel = kernel_of(wgrad);
  const int numbers = tile_number_bound(wgrad.lists, wgrad.share);
  const Grid products{dim3(channel_squares(wgrad), numbers), dim3(kernel.threads), kernel.shared_bytes};
  launch_early(kernel.function, products, stream, wgrad, arrays);

  const int parts_per_tap = numbers / wgrad.lists.taps;
  const int sharers = parts_per_tap >= 16 ? 16 : parts_per_tap >= 6 ? 4 : 1;
  Grid sums = grid_for(int64_t{wgrad.channels_in} * arrays.pitch_out / 4, kRowBlockThreads / sharers);
  sums.blocks.y = wgrad.lists.taps;
  sums.threads.y = sharers;
  launch_early(add_tap_partials, sums, stream, wgrad, arrays, grad_weights);
}

}  // namespace lb::kernels
