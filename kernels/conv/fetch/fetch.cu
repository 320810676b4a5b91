#include "kernels/conv/fetch/fetch.hpp"

#include <algorithm>

#include "kernels/common/mma.cuh"
#include "kernels/conv/pairs/tiles.cuh"
#include "kernels/map/fill.hpp"

namespace latticebench::kernels {
namespace {

constexpr int kFetchWarps = 4;
constexpr int kWidestTile = 64;
constexpr int kAllTaps = -1;

// The 16-byte chunks of a row that one step multiplies. For the tensor cores each lane of a quad takes one:
// the order of the summed channels is free, so a chunk serves as the fragments of two instructions. Without
// them every lane needs the whole row.
constexpr int chunks_per_step(bool is_fp32) { return is_fp32 ? 1 : 4; }

// A lane holds mma's accumulator fragments: of each 8 pairs the one at lane / 4, and of each 8 channels the
// two at 2 * (lane % 4).
template <int kPairs, int kChannels>
struct WarpSums {
  static constexpr int kRows = kPairs / 8;
  static constexpr int kOctets = kChannels / 8;
  float values[kRows / 2][kOctets][4] = {};

  __device__ __forceinline__ float& at(int row, int octet, int side) {
    return values[row / 2][octet][row % 2 * 2 + side];
  }
};

__device__ __forceinline__ float add_dot(float sum, uint4 left, uint4 right) {
  const auto a = same_bits<float4>(left);
  const auto b = same_bits<float4>(right);
  return fmaf(a.w, b.w, fmaf(a.z, b.z, fmaf(a.y, b.y, fmaf(a.x, b.x, sum))));
}

// `weights` points at this step's run of the warp's first channel.
template <class T, class Sums>
__device__ __forceinline__ void multiply_step(Sums& sums, const uint4 (&rows)[Sums::kRows],
                                              const uint4* weights) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int octet = 0; octet < Sums::kOctets; ++octet) {
    if constexpr (std::is_same_v<T, float>) {
#pragma unroll
      for (int side = 0; side < 2; ++side) {
        const uint4 column = weights[8 * octet + 2 * (lane % 4) + side];
#pragma unroll
        for (int row = 0; row < Sums::kRows; ++row) {
          sums.at(row, octet, side) = add_dot(sums.at(row, octet, side), rows[row], column);
        }
      }
    } else {
      const uint4 column = weights[32 * octet + lane];
#pragma unroll
      for (int row = 0; row < Sums::kRows; row += 2) {
        const uint4 upper = rows[row];
        const uint4 lower = rows[row + 1];
        mma<T>(sums.values[row / 2][octet], upper.x, lower.x, upper.y, lower.y, column.x, column.y);
        mma<T>(sums.values[row / 2][octet], upper.z, lower.z, upper.w, lower.w, column.z, column.w);
      }
    }
  }
}

// Adds to channels `channel` (even) and `channel + 1` of a row, as far as it has them.
__device__ __forceinline__ void add_two(float* row, int channel, int channels, float first, float second) {
  if (channel >= channels) return;
#if LB_HAS_VECTOR_ATOMICS
  if (channels % 2 == 0) {
    atomicAdd(reinterpret_cast<float2*>(row + channel), float2{first, second});
    return;
  }
#endif
  atomicAdd(row + channel, first);
  if (channel + 1 < channels) atomicAdd(row + channel + 1, second);
}

template <class T, int kPairs, int kChannels>
__global__ void __launch_bounds__(32 * kFetchWarps)
    fetch_kernel(Fetch fetch, WeightLayout layout, int only_tap) {
  using Sums = WarpSums<kPairs, kChannels>;
  constexpr int kStep = chunks_per_step(std::is_same_v<T, float>);
  constexpr int kPerChunk = 16 / sizeof(T);
  constexpr int kBlockPairs = kFetchWarps * kPairs;
  await_previous_kernel();

  // Blocks that read the same rows are neighbours.
  const unsigned channel_tiles = ceil_div(fetch.target_channels, kChannels);
  const int first_channel = blockIdx.x % channel_tiles * kChannels;
  const int number = blockIdx.x / channel_tiles;
  const PairLists& lists = fetch.pairs.lists;
  const TapTiles tap = only_tap == kAllTaps ? tiles_around(lists, kBlockPairs, number)
                                            : tiles_of_tap(lists, kBlockPairs, only_tap);
  const int tile = only_tap == kAllTaps ? number - tap.first_number : number;
  const int first_pair = tile * kBlockPairs + threadIdx.x / 32 * kPairs;
  if (first_pair >= tap.pairs) return;

  // A lane past the end multiplies the last pair again, and drops the products.
  const int lane = threadIdx.x % 32;
  const int chunks = ceil_div(fetch.source_channels, kPerChunk);
  const uint4* sources[Sums::kRows];
  int targets[Sums::kRows];
#pragma unroll
  for (int row = 0; row < Sums::kRows; ++row) {
    const int index = first_pair + 8 * row + lane / 4;
    const int2 pair = lists.pairs[tap.begin + min(index, tap.pairs - 1)];
    sources[row] = static_cast<const uint4*>(fetch.source) + int64_t{fetch.pairs.source_of(pair)} * chunks;
    targets[row] = index < tap.pairs ? fetch.pairs.target_of(pair) : -1;
  }

  Sums sums;
  const uint4* weights = static_cast<const uint4*>(fetch.weights) + tap.tap * layout.per_tap() / kPerChunk +
                         first_channel * kStep;
#pragma unroll(kPairs == 32 ? 2 : 1)
  for (int first_chunk = 0; first_chunk < chunks; first_chunk += kStep, weights += layout.width * kStep) {
    const int chunk = first_chunk + lane % kStep;
    uint4 rows[Sums::kRows];
#pragma unroll
    for (int row = 0; row < Sums::kRows; ++row) rows[row] = chunk < chunks ? sources[row][chunk] : uint4{};
    multiply_step<T>(sums, rows, weights);
  }

#pragma unroll
  for (int row = 0; row < Sums::kRows; ++row) {
    if (targets[row] < 0) continue;
    float* target = fetch.sums + int64_t{targets[row]} * fetch.target_channels;
#pragma unroll
    for (int octet = 0; octet < Sums::kOctets; ++octet) {
      add_two(target, first_channel + 8 * octet + 2 * (lane % 4), fetch.target_channels,
              sums.at(row, octet, 0), sums.at(row, octet, 1));
    }
  }
}

template <class T, int kPairs, int kChannels>
void launch_fetch_tiles(const Fetch& fetch, int only_tap, cudaStream_t stream) {
  static_assert(kWidestTile % kChannels == 0, "the weights are padded for whole tiles");
  constexpr int kBlockPairs = kFetchWarps * kPairs;
  const PairLists& lists = fetch.pairs.lists;
  const unsigned tiles = only_tap == kAllTaps
                             ? tile_number_bound(lists, kBlockPairs)
                             : ceil_div(std::min(lists.capacity, fetch.target_rows), kBlockPairs);
  const Grid grid{dim3(tiles * ceil_div(fetch.target_channels, kChannels)), dim3(32 * kFetchWarps)};
  launch_early(fetch_kernel<T, kPairs, kChannels>, grid, stream, fetch,
               fetch_weight_layout(fetch.dtype, fetch.source_channels, fetch.target_channels), only_tap);
}

void launch_fetch(const Fetch& fetch, int only_tap, cudaStream_t stream) {
  with_multiplicand(fetch.dtype, [&](auto type) {
    using T = decltype(type);
    if (fetch.tile == FetchTile::p32c32) return launch_fetch_tiles<T, 32, 32>(fetch, only_tap, stream);
    if (fetch.tile == FetchTile::p32c64) return launch_fetch_tiles<T, 32, 64>(fetch, only_tap, stream);
    launch_fetch_tiles<T, 64, 64>(fetch, only_tap, stream);
  });
}

void clear_sums(const Fetch& fetch, cudaStream_t stream) {
  fill_words(fetch.sums, static_cast<size_t>(fetch.target_rows) * fetch.target_channels, 0, stream);
}

}  // namespace

WeightLayout fetch_weight_layout(Dtype dtype, int source_channels, int target_channels) {
  const int run = chunks_per_step(dtype == Dtype::fp32) * 16 / size_of(dtype);
  return {round_up(source_channels, run), round_up(target_channels, kWidestTile), run};
}

void fetch_fused(const Fetch& fetch, cudaStream_t stream) {
  clear_sums(fetch, stream);
  launch_fetch(fetch, kAllTaps, stream);
}

void fetch_per_tap(const Fetch& fetch, cudaStream_t stream) {
  clear_sums(fetch, stream);
  for (int tap = 0; tap < fetch.pairs.lists.taps; ++tap) launch_fetch(fetch, tap, stream);
}

}  // namespace latticebench::kernels
