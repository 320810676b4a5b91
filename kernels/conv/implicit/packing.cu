#include "kernels/conv/implicit/packing.hpp"

#include "kernels/common/launch.cuh"
#include "kernels/common/scalar.cuh"

namespace latticebench::kernels {
namespace {

template <class Bits>
__device__ Bits weight_at(const Weights& weights, int tap, int in, int out) {
  if (in >= weights.channels_in || out >= weights.channels_out) return 0;
  const Bits* row = static_cast<const Bits*>(weights.values) +
                    (int64_t{tap} * weights.channels_in + in) * (weights.channels_out / weights.groups);
  if (weights.groups == 1) return row[out];
  const int group_in = weights.channels_in / weights.groups,
            group_out = weights.channels_out / weights.groups;
  return in / group_in == out / group_out ? row[out % group_out] : 0;
}

// A thread per 16 packed bytes; blockIdx.y is the tap and blockIdx.z the column block.
template <class Bits>
__global__ void pack_chunks(Weights weights, Packing packing, uint4* packed) {
  constexpr int kPerChunk = 16 / sizeof(Bits), kPerWord = 4 / sizeof(Bits);
  await_previous_kernel();
  const WeightTiling& tiling = packing.tiling;
  const int panel_chunks = tiling.panel_bytes / 16, row_chunks = packing.panels * panel_chunks;
  const int item = static_cast<int>(thread_item());
  if (item >= row_chunks * tiling.columns) return;
  // Adjacent threads read adjacent weights.
  const int column = packing.transposed ? item / row_chunks : item % tiling.columns;
  const int chunk = packing.transposed ? item % row_chunks : item / tiling.columns;
  const int channel = blockIdx.z * tiling.columns + channel_of_column(column, packing.run);
  const int tap = packing.mirrored ? weights.taps - 1 - blockIdx.y : blockIdx.y;

  Pack<Bits, kPerChunk> values;
  if (packing.transposed && !tiling.dealt_words && weights.groups == 1 &&
      weights.channels_out % kPerChunk == 0 && channel < weights.channels_in &&
      chunk * kPerChunk < weights.channels_out) {
    const int64_t row = int64_t{tap} * weights.channels_in + channel;
    values = static_cast<const Pack<Bits, kPerChunk>*>(
        weights.values)[row * (weights.channels_out / kPerChunk) + chunk];
  } else {
#pragma unroll
    for (int i = 0; i < kPerChunk; ++i) {
      const int word =
          tiling.dealt_words ? chunk / 4 * 16 + i / kPerWord * 4 + chunk % 4 : chunk * 4 + i / kPerWord;
      const int summed = word * kPerWord + i % kPerWord;
      values.values[i] = packing.transposed ? weight_at<Bits>(weights, tap, channel, summed)
                                            : weight_at<Bits>(weights, tap, summed, channel);
    }
  }
  const int64_t panel =
      (int64_t{blockIdx.z} * weights.taps + blockIdx.y) * packing.panels + chunk / panel_chunks;
  const int place = tiling.swizzled ? swizzled_chunk(tiling.panel_bytes, column, chunk % panel_chunks)
                                    : chunk % panel_chunks;
  reinterpret_cast<Pack<Bits, kPerChunk>*>(packed)[(panel * tiling.columns + column) * panel_chunks + place] =
      values;
}

}  // namespace

void pack_weights(Dtype dtype, const Weights& weights, const Packing& packing, void* packed,
                  cudaStream_t stream) {
  Grid grid = grid_for(packing.tap_bytes() / 16, 128);
  grid.blocks.y = weights.taps;
  grid.blocks.z = packing.column_blocks;
  const auto kernel = size_of(dtype) == 1   ? pack_chunks<uint8_t>
                      : size_of(dtype) == 2 ? pack_chunks<uint16_t>
                                            : pack_chunks<uint32_t>;
  launch_early(kernel, grid, stream, weights, packing, static_cast<uint4*>(packed));
}

}  // namespace latticebench::kernels
