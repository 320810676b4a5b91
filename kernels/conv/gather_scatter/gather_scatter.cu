#include "kernels/conv/gather_scatter/gather_scatter.hpp"

#include <algorithm>

#include "kernels/conv/epilogue.cuh"
#include "kernels/conv/pairs/tiles.cuh"
#include "kernels/map/fill.hpp"

namespace latticebench::kernels {
namespace {

constexpr int kStageThreads = 256;
constexpr int kLoadsInFlight = 4;

__global__ void rank_pairs_kernel(DirectedPairs pairs, int target_rows, int32_t* ranks) {
  await_previous_kernel();
  const TapTiles tap = tiles_around(pairs.lists, kStageThreads, blockIdx.x);
  const int rank = (blockIdx.x - tap.first_number) * kStageThreads + threadIdx.x;
  if (rank >= tap.pairs) return;
  ranks[int64_t{tap.tap} * target_rows + pairs.target_of(pairs.lists.pairs[tap.begin + rank])] = rank;
}

// A block fills the slots of one tile, as one array of 16-byte chunks.
__global__ void __launch_bounds__(kStageThreads)
    gather_kernel(Gather gather, const __grid_constant__ TapSlots slots, int tile_pairs) {
  const TapTiles tap = tiles_around(gather.pairs.lists, tile_pairs, blockIdx.x);
  const int first = (blockIdx.x - tap.first_number) * tile_pairs;
  if (first >= tap.pairs || tap.tap == gather.skipped_tap) return;
  const unsigned chunks = gather.row_bytes / 16;
  const unsigned items = min(tile_pairs, tap.pairs - first) * chunks;
  const int2* pairs = gather.pairs.lists.pairs + tap.begin + first;
  const auto* source = static_cast<const uint4*>(gather.source);
  uint4* staged = static_cast<uint4*>(gather.staged) + (int64_t{slots.first[tap.tap]} + first) * chunks;
  for (unsigned next = threadIdx.x; next < items; next += kLoadsInFlight * kStageThreads) {
    uint4 values[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const unsigned item = min(next + i * kStageThreads, items - 1);
      values[i] = source[int64_t{gather.pairs.source_of(pairs[item / chunks])} * chunks + item % chunks];
    }
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      if (next + i * kStageThreads < items) staged[next + i * kStageThreads] = values[i];
    }
  }
}

template <class Out, class Product, int kWidth>
__global__ void __launch_bounds__(kRowBlockThreads)
    scatter_kernel(Scatter scatter, const __grid_constant__ TapSlots slots, int pitch) {
  const Table& ranks = scatter.ranks;
  const int row = grid_row();
  const int channel = grid_channel<kWidth>();
  if (row >= ranks.rows || channel >= scatter.channels) return;
  const Product* products = static_cast<const Product*>(scatter.products) + channel;
  Floats<kWidth> sums{};
  for (int first = 0; first < ranks.taps; first += kLoadsInFlight) {
    int rank[kLoadsInFlight];
    Stored<Product, kWidth> terms[kLoadsInFlight] = {};
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      rank[i] = first + i < ranks.taps ? ranks.entries[int64_t{first + i} * ranks.rows + row] : -1;
    }
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      if (rank[i] >= 0)
        terms[i] = load_stored<kWidth>(products + int64_t{slots.first[first + i] + rank[i]} * pitch);
    }
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const Floats<kWidth> term = widen(terms[i]);
#pragma unroll
      for (int index = 0; index < kWidth; ++index) sums[index] += term[index];
    }
  }
  finish_pack(sums, scatter.epilogue, static_cast<Out*>(scatter.target),
              int64_t{row} * scatter.channels + channel, channel);
}

}  // namespace

void rank_pairs(const DirectedPairs& pairs, int target_rows, int32_t* ranks, cudaStream_t stream) {
  fill_words(ranks, static_cast<size_t>(pairs.lists.taps) * target_rows, ~0U, stream);
  const Grid grid{dim3(tile_number_bound(pairs.lists, kStageThreads)), dim3(kStageThreads)};
  launch_early(rank_pairs_kernel, grid, stream, pairs, target_rows, ranks);
}

void gather_rows(const Gather& gather, const TapSlots& slots, cudaStream_t stream) {
  const int tile_pairs = std::max(16 * kLoadsInFlight * kStageThreads / gather.row_bytes, 8);
  const Grid grid{dim3(tile_number_bound(gather.pairs.lists, tile_pairs)), dim3(kStageThreads)};
  launch(gather_kernel, grid, stream, gather, slots, tile_pairs);
}

void scatter_products(const Scatter& scatter, const TapSlots& slots, cudaStream_t stream) {
  with_trainable_storage(scatter.dtype, [&](auto type) {
    using Out = decltype(type);
    with_width<Out>(scatter.channels, [&](auto width) {
      constexpr int kWidth = decltype(width)::value;
      launch(scatter.products_fp32 ? scatter_kernel<Out, float, kWidth> : scatter_kernel<Out, Out, kWidth>,
             row_grid(scatter.ranks.rows, scatter.channels / kWidth), stream, scatter, slots,
             aligned_pitch(scatter.dtype, scatter.channels));
    });
  });
}

}  // namespace latticebench::kernels
