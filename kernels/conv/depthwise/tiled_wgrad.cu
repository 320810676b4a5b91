#include <algorithm>

#include "kernels/common/warp.cuh"
#include "kernels/conv/depthwise/depthwise.hpp"
#include "kernels/conv/depthwise/products.cuh"
#include "kernels/conv/epilogue.cuh"
#include "kernels/pool/staged_tile.cuh"
#include "kernels/pool/widening.cuh"

// A warp takes half of a quad's taps, and a lane one word of the slab. That leaves registers for the sums,
// which stay there from tile to tile. The gradient's rows follow the staged slots, in the quads' order.
namespace latticebench::kernels {
namespace {

constexpr int kBlocksPerProcessor = 3;
constexpr int kTapsPerWarp = ceil_div(kMostTiledTaps, 2);
constexpr int kWarpPairs = kMostTileThreads / 64;
constexpr int kWordBytes = kSlabBytes / 32;

template <class T>
constexpr int kWordWidth = kWordBytes / sizeof(T);
template <class T>
using WordFloats = Floats<kWordWidth<T>>;

template <class T>
__device__ __forceinline__ void stage_gradient(const OutputGradient& gradient, int4 rows, int channel,
                                               int first_slot) {
  uint32_t target = slot_address(first_slot, kSlabBytes) + threadIdx.x * kPackBytes;
  // Any row does for a missing one, which has no edges.
  const int each[] = {max(rows.x, 0), max(rows.y, 0), max(rows.z, 0), max(rows.w, 0)};
  if (gradient.saved_output == nullptr) {
    const Column<const T> values(gradient.values, gradient.channels, channel);
#pragma unroll
    for (int member = 0; member < kRowsPerQuad; ++member) {
      copy_or_zero(target + member * kSlabBytes, values.at(each[member]), true);
    }
    return;
  }
#pragma unroll
  for (int member = 0; member < kRowsPerQuad; ++member) {
    store_floats(
        &shared_object<T>(target + member * kSlabBytes),
        masked_gradient<T, kPackWidth<T>>(gradient, int64_t{each[member]} * gradient.channels + channel));
  }
}

// Volatile, or the compiler puts off reading ahead until the slot is needed.
__device__ __forceinline__ uint32_t load_slot(uint32_t address) {
  uint32_t slot;
  asm volatile("ld.volatile.shared.u16 %0, [%1];" : "=r"(slot) : "r"(address));
  return slot;
}

// For a whole tile. A missing edge adds the zeros of slot 0 times the gradient. A lane names one pack of one
// member's slot, and gets its word of all four.
template <class T>
__device__ __forceinline__ void add_tile_boldly(WordFloats<T> (&sums)[kTapsPerWarp], int first_tap, int pair,
                                                int staged_slots) {
  constexpr int kWidth = kWordWidth<T>;
  const WarpWidener<T> widener;
  const int own_member = threadIdx.y % kRowsPerQuad;
  const uint32_t first_pack = opaque(slot_address(0, kSlabBytes) + threadIdx.x * kPackBytes);
  uint32_t words[kRowsPerQuad];
  const auto load_words = [&](uint32_t slot) { load_matrices<false>(words, first_pack + slot * kSlabBytes); };
  const auto widen_words = [&] { return widener(same_bits<Stored<T, kPackWidth<T>>>(words)); };
#pragma unroll 1
  for (int place = pair; place < kQuadsPerTile; place += kWarpPairs) {
    const Quad& quad = staged_edges().quads[place];
    const uint32_t later_taps = warp_uniform(quad.taps) >> first_tap;
    const uint32_t taps = later_taps % (1U << kTapsPerWarp);
    if (taps == 0) continue;
    uint32_t next =
        step_address(quad.first_step + quad.steps - __popc(later_taps)) + own_member * sizeof(uint16_t);
    const uint32_t first_slot = load_slot(next);
    uint32_t slot_ahead = load_slot(next += sizeof(QuadStep));
    load_words(staged_slots + place * kRowsPerQuad + own_member);
    const auto gradients = widen_words();
    load_words(first_slot);
#pragma unroll
    for (int tap = 0; tap < kTapsPerWarp; ++tap) {
      if ((taps >> tap & 1) == 0) continue;
      const auto inputs = widen_words();
      if (taps >= 2U << tap) load_words(slot_ahead);
      slot_ahead = load_slot(next += sizeof(QuadStep));
#pragma unroll
      for (int index = 0; index < kRowsPerQuad * kWidth; ++index)
        sums[tap][index % kWidth] = fmaf(inputs[index], gradients[index], sums[tap][index % kWidth]);
    }
  }
}

template <class T>
__device__ __forceinline__ void add_tile(WordFloats<T> (&sums)[kTapsPerWarp], int first_tap, int pair,
                                         const StagedColumn<T, kWordWidth<T>>& inputs) {
  using Loaded = Stored<T, kWordWidth<T>>;
#pragma unroll 1
  for (int place = pair; place < kQuadsPerTile; place += kWarpPairs) {
    const Quad& quad = staged_edges().quads[place];
    const uint32_t taps = warp_uniform(quad.taps) >> first_tap;
    uint32_t next = step_address(quad.first_step + quad.steps - __popc(taps));
    QuadStep ahead = load_step(next);
    WordFloats<T> gradients[kRowsPerQuad];
#pragma unroll
    for (int member = 0; member < kRowsPerQuad; ++member) {
      const int slot = inputs.staged_slots + place * kRowsPerQuad + member;
      gradients[member] = widen(shared_object<const Loaded>(inputs.first_address + slot * kSlabBytes));
    }
#pragma unroll
    for (int tap = 0; tap < kTapsPerWarp; ++tap) {
      if ((taps >> tap & 1) == 0) continue;
      const QuadStep step = ahead;
      Loaded loaded[kRowsPerQuad];
#pragma unroll
      for (int member = 0; member < kRowsPerQuad; ++member) {
        loaded[member] = inputs.load(step, member);
      }
      next += sizeof(QuadStep);
      ahead = load_step(next);
#pragma unroll
      for (int member = 0; member < kRowsPerQuad; ++member) {
        if (has_edge(step, member)) add_products(sums[tap], widen(loaded[member]), gradients[member]);
      }
    }
  }
}

// Adds the pairs' sums in a fixed order. The last pair gets the total.
template <int kWidth>
__device__ __forceinline__ void fold_pairs(Floats<kWidth> (&sums)[kTapsPerWarp], int pair,
                                           int thread_of_pair) {
  auto* before = &shared_object<Floats<kWidth>>(tile_memory()) + thread_of_pair;
#pragma unroll 1
  for (int turn = 0; turn < kWarpPairs; ++turn) {
    __syncthreads();
    if (turn != pair) continue;
#pragma unroll
    for (int tap = 0; tap < kTapsPerWarp; ++tap) {
#pragma unroll
      for (int index = 0; index < kWidth; ++index) sums[tap][index] += turn > 0 ? before[tap * 64][index] : 0;
      before[tap * 64] = sums[tap];
    }
  }
}

// blockIdx.x is the slab and blockIdx.y the part. Where the last slab is half empty, its spare threads read
// the row's last channels, and their sums are dropped.
template <class T>
__global__ void __launch_bounds__(kMostTileThreads, kBlocksPerProcessor)
    tiled_wgrad_kernel(const EdgeTiles tiles, int taps, const T* features, const OutputGradient gradient,
                       float* partials) {
  constexpr int kWidth = kWordWidth<T>;
  const int channels = gradient.channels;
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  const int warp = warp_uniform(thread / 32);
  // Each scheduler gets one warp of either half.
  const int pair = warp & (kWarpPairs - 1);
  const int first_tap = warp / kWarpPairs * kTapsPerWarp;
  const int lane = thread % 32;
  const int channel = (blockIdx.x * 32 + lane) * kWidth;
  const int pack_channel = min(slab_channel<T>(), channels - kPackWidth<T>);
  if (warp == 0) shared_object<uint32_t>(slot_address(0, kSlabBytes) + lane * kWordBytes) = 0;

  Floats<kWidth> sums[kTapsPerWarp];
#pragma unroll 1
  for (bool is_bold = true;; is_bold = false) {
#pragma unroll
    for (auto& sum : sums) sum = {};
#pragma unroll 1
    for (int index = blockIdx.y; index < tiles.count; index += gridDim.y) {
      const EdgeTile& tile = tiles.tiles[index];
      const int4 rows = __ldg(reinterpret_cast<const int4*>(tile.edges.quads[threadIdx.y].rows));
      stage_tile(tile, tiles.staged_slots, kSlabBytes, Column<const T>(features, channels, pack_channel));
      stage_gradient<T>(gradient, rows, pack_channel, tiles.staged_slots + threadIdx.y * kRowsPerQuad);
      // Shortens the next tile's first trip to memory.
      if (warp == 0 && index + gridDim.y < static_cast<unsigned>(tiles.count)) {
        const EdgeTile& following = (&tile)[gridDim.y];
        prefetch_to_l2(following.edges.quads + lane);
        prefetch_to_l2(following.sources + lane * (kEagerSlots / 32));
      }
      await_staging();
      const StagedColumn<T, kWidth> inputs{
          tile, tiles.staged_slots, blockDim.x * kPackBytes, slot_address(0, kSlabBytes) + lane * kWordBytes,
          Column<const T>(features, channels, min(channel, channels - kWidth))};
      if (is_bold && inputs.is_whole()) {
        add_tile_boldly<T>(sums, first_tap, pair, tiles.staged_slots);
      } else {
        add_tile(sums, first_tap, pair, inputs);
      }
      __syncthreads();
    }
    // A value that is not finite spoils other channels, and the taps which its row lacks.
    if (!is_bold || __syncthreads_or(has_nan(sums)) == 0) break;
  }

  fold_pairs(sums, pair, warp / kWarpPairs * 32 + lane);
  if (pair != kWarpPairs - 1 || channel >= channels) return;
  float* const own = partials + (int64_t{blockIdx.y} * taps + first_tap) * channels + channel;
#pragma unroll
  for (int tap = 0; tap < kTapsPerWarp; ++tap) {
    if (first_tap + tap < taps) store_floats(own + int64_t{tap} * channels, sums[tap]);
  }
}

int slabs_of(Dtype dtype, int channels) {
  return static_cast<int>(ceil_div<int64_t>(int64_t{channels} * size_of(dtype), kSlabBytes));
}

}  // namespace

int tiled_wgrad_parts(Dtype dtype, const EdgeTiles& tiles, int channels, int processors) {
  return std::min(tiles.count, std::max(kBlocksPerProcessor * processors / slabs_of(dtype, channels), 1));
}

void tiled_depthwise_wgrad(Dtype dtype, const EdgeTiles& tiles, int taps, const void* features,
                           const OutputGradient& gradient, float* grad_weights, float* partials, int parts,
                           cudaStream_t stream) {
  const Grid grid{dim3(slabs_of(dtype, gradient.channels), parts),
                  dim3(kSlabBytes / kPackBytes, kQuadsPerTile),
                  tile_shared_bytes(tiles.staged_slots + kRowsPerTile, kSlabBytes)};
  with_trainable_storage(dtype, [&](auto type) {
    using T = decltype(type);
    launch(tiled_wgrad_kernel<T>, grid, stream, tiles, taps, static_cast<const T*>(features), gradient,
           partials);
  });
  sum_partials(partials, parts, int64_t{taps} * gradient.channels, grad_weights, stream);
}

}  // namespace latticebench::kernels
