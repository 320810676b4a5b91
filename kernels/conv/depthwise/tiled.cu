#include "kernels/conv/depthwise/depthwise.hpp"
#include "kernels/conv/depthwise/products.cuh"
#include "kernels/conv/epilogue.cuh"
#include "kernels/pool/staged_tile.cuh"

namespace latticebench::kernels {
namespace {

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
  await_staging();

  const Quad& quad = walk.quad();
  // The highest bit is the cheapest to find, so the taps count down from it.
  uint32_t taps_left = __brev(quad.taps);
  const uint32_t lowest_bits_weights = walk.pack_address(tiles.staged_slots + 31);
  Floats<kWidth> sums[kRowsPerQuad] = {};
  walk.for_each_step([&](const Loaded(&loaded)[kRowsPerQuad], QuadStep step) {
    uint32_t bit;
    asm("bfind.u32 %0, %1;" : "=r"(bit) : "r"(taps_left));
    taps_left ^= 1U << bit;
    const Loaded stored = shared_object<const Loaded>(lowest_bits_weights - bit * walk.slab_bytes());
    const auto weights = widen(stored);
#pragma unroll
    for (int member = 0; member < kRowsPerQuad; ++member) {
      const auto inputs = widen(loaded[member]);
      if (has_edge(step, member)) add_products(sums[member], inputs, weights);
    }
  });

  const auto for_each_row = [&](auto finish) {
#pragma unroll
    for (int member = 0; member < kRowsPerQuad; ++member) {
      if (quad.rows[member] >= 0) finish(sums[member], quad.rows[member]);
    }
  };
  // Even the skipped steps of an epilogue would take a tenth of the instructions.
  if (conv.epilogue.is_empty()) {
    const Column<T> outputs(conv.output, conv.channels, channel);
    return for_each_row(
        [&](const Floats<kWidth>& values, int row) { store_floats(outputs.at(row), values); });
  }
  for_each_row([&](const Floats<kWidth>& values, int row) {
    finish_pack(values, conv.epilogue, static_cast<T*>(conv.output), int64_t{row} * conv.channels + channel,
                channel);
  });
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
