#include "kernels/conv/depthwise/depthwise.hpp"
#include "kernels/conv/depthwise/products.cuh"
#include "kernels/conv/epilogue.cuh"
#include "kernels/pool/staged_tile.cuh"
#include "kernels/pool/widening.cuh"

namespace latticebench::kernels {
namespace {

// One column of the staged weights, in the order of a quad's steps. After those it repeats the last tap.
template <class Loaded>
class StepWeights {
 public:
  __device__ StepWeights(uint32_t first_address, uint32_t slab_bytes, uint32_t quad_taps, int taps)
      : lowest_bits_address_(first_address + 31 * slab_bytes),
        slab_bytes_(slab_bytes),
        last_tap_(1U << (32 - taps)) {
    taps_left_ = __brev(quad_taps) | last_tap_;
  }

  __device__ Loaded next() {
    uint32_t bit;
    asm("bfind.u32 %0, %1;" : "=r"(bit) : "r"(taps_left_));
    taps_left_ = (taps_left_ ^ 1U << bit) | last_tap_;
    return shared_object<const Loaded>(lowest_bits_address_ - bit * slab_bytes_);
  }

 private:
  uint32_t lowest_bits_address_;
  uint32_t slab_bytes_;
  // The highest bit is the cheapest to find, so the taps count down from it.
  uint32_t last_tap_;
  uint32_t taps_left_;
};

// The weights follow the staged slots, a tap to a slot. A quad's rows share their loads and conversions.
template <class T>
__global__ void __launch_bounds__(kMostTileThreads, 3)
    tiled_depthwise_kernel(const EdgeTiles tiles, const DepthwiseConv conv, int taps) {
  constexpr int kWidth = QuadWalk<T>::kWidth;
  using Loaded = Stored<T, kWidth>;
  static_assert(kMostTiledTaps <= kQuadsPerTile);
  if (grid_tile() >= tiles.count) return;
  const QuadWalk<T> walk(tiles, conv.input, conv.channels);
  const int channel = slab_channel<T>();
  if (static_cast<int>(threadIdx.y) < taps) {
    copy_or_zero(walk.pack_address(tiles.staged_slots + threadIdx.y),
                 Column<const T>(conv.weights, conv.channels, channel).at(threadIdx.y), true);
  }
  if (threadIdx.y == 0) shared_object<uint4>(walk.pack_address(0)) = {};
  await_staging();

  const Quad& quad = walk.quad();
  const auto step_weights = [&] {
    return StepWeights<Loaded>(walk.pack_address(tiles.staged_slots), walk.slab_bytes(), quad.taps, taps);
  };
  Floats<kWidth> sums[kRowsPerQuad] = {};
  if (walk.is_whole()) {
    const WarpWidener<T> widener;
    walk.for_each_warp_step([&, stored = step_weights()](const Loaded(&loaded)[kRowsPerQuad]) mutable {
      const auto weights = widener(stored.next());
#pragma unroll
      for (int member = 0; member < kRowsPerQuad; ++member)
        add_products(sums[member], widener(loaded[member]), weights);
    });
  }
  // A NaN may also be a missing edge's zero times a weight that is not finite.
  if (!walk.is_whole() || has_nan(sums)) {
#pragma unroll
    for (auto& sum : sums) sum = {};
    walk.for_each_step(
        [&, stored = step_weights()](const Loaded(&loaded)[kRowsPerQuad], QuadStep step) mutable {
          const auto weights = widen(stored.next());
#pragma unroll
          for (int member = 0; member < kRowsPerQuad; ++member) {
            if (has_edge(step, member)) add_products(sums[member], widen(loaded[member]), weights);
          }
        });
  }

  // Even the skipped steps of an epilogue would take a tenth of the instructions.
  if (conv.epilogue.is_empty()) {
    const Column<T> outputs(conv.output, conv.channels, channel);
#pragma unroll
    for (int member = 0; member < kRowsPerQuad; ++member) {
      if (quad.rows[member] >= 0) store_floats(outputs.at(quad.rows[member]), sums[member]);
    }
    return;
  }
#pragma unroll
  for (int member = 0; member < kRowsPerQuad; ++member) {
    const int row = quad.rows[member];
    if (row < 0) continue;
    // Addresses that the rows shared would leave too few registers.
    const int own_channel = opaque(channel);
    finish_pack(sums[member], conv.epilogue, static_cast<T*>(conv.output),
                int64_t{row} * conv.channels + own_channel, own_channel);
  }
}

}  // namespace

void tiled_depthwise_conv(Dtype dtype, const EdgeTiles& tiles, int taps, const DepthwiseConv& conv,
                          cudaStream_t stream) {
  with_trainable_storage(dtype, [&](auto type) {
    launch(tiled_depthwise_kernel<decltype(type)>, tile_grid(tiles, sizeof(type) * conv.channels, taps),
           stream, tiles, conv, taps);
  });
}

}  // namespace latticebench::kernels
