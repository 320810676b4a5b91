#include "kernels/pool/local.hpp"
#include "kernels/pool/reducers.cuh"
#include "kernels/pool/staged_tile.cuh"
#include "kernels/pool/widening.cuh"

namespace latticebench::kernels {
namespace {

template <template <class, int> class Reducer, class T>
__global__ void __launch_bounds__(kMostTileThreads, 4)
    tiled_pool_kernel(const EdgeTiles tiles, const Gather gather) {
  constexpr int kWidth = QuadWalk<T>::kWidth;
  if (grid_tile() >= tiles.count) return;
  const QuadWalk<T> walk(tiles, gather.sources, gather.channels);
  // A missing edge then changes nothing, and needs no branch.
  if (threadIdx.y == 0) {
    store_floats(&shared_object<T>(walk.pack_address(0)), filled<kWidth>(Reducer<T, kWidth>::kNeutral));
  }
  await_staging();

  // The rows are looked up last, which spares the walk their registers.
  const Reducer<T, kWidth> empty(gather, 0, slab_channel<T>());
  Reducer<T, kWidth> reducers[kRowsPerQuad] = {empty, empty, empty, empty};
  bool is_done = walk.is_whole();
  if (is_done) {
    constexpr bool kSums = std::is_same_v<Reducer<T, kWidth>, Sum<T, kWidth>>;
    [[maybe_unused]] const WarpWidener<T> widener;
    walk.for_each_warp_step([&](const Stored<T, kWidth>(&loaded)[kRowsPerQuad]) {
#pragma unroll
      for (int member = 0; member < kRowsPerQuad; ++member) {
        if constexpr (kSums) {
          widener.add(reducers[member].sums, loaded[member]);
        } else {
          reducers[member].add(loaded[member]);
        }
      }
    });
    if constexpr (kSums) {
#pragma unroll
      for (const auto& reducer : reducers) is_done &= !has_nan(reducer.sums);
      if (!is_done) {
#pragma unroll
        for (auto& reducer : reducers) reducer.sums = {};
      }
    }
  }
  if (!is_done) {
    walk.for_each_step([&](const Stored<T, kWidth>(&loaded)[kRowsPerQuad], QuadStep /*step*/) {
#pragma unroll
      for (int member = 0; member < kRowsPerQuad; ++member) reducers[member].add(loaded[member]);
    });
  }
  const Quad quad = walk.quad();
#pragma unroll
  for (int member = 0; member < kRowsPerQuad; ++member) {
    reducers[member].row = quad.rows[member];
    if (reducers[member].row >= 0) reducers[member].finish(quad.edges[member]);
  }
}

}  // namespace

void tiled_pool(const Pool& pool, const EdgeTiles& tiles, const void* features, void* output,
                cudaStream_t stream) {
  const Gather gather{features, output, pool.channels, pool.kind == PoolKind::mean};
  with_trainable_storage(pool.dtype, [&](auto type) {
    using T = decltype(type);
    launch(pool.kind == PoolKind::max ? tiled_pool_kernel<Maximum, T> : tiled_pool_kernel<Sum, T>,
           tile_grid(tiles, sizeof(T) * pool.channels), stream, tiles, gather);
  });
}

}  // namespace latticebench::kernels
