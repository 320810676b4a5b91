#pragma once

#include "kernels/conv/epilogue.hpp"
#include "kernels/parameters/transfer.hpp"

namespace latticebench::kernels {

// Where a row's 16-byte chunk lies in a swizzled panel, whose rows then spread over all shared-memory banks.
__host__ __device__ constexpr int swizzled_chunk(int panel_bytes, int row, int chunk) {
  return chunk ^ (panel_bytes == 128 ? row % 8 : row / 2 % 4);
}

// How a kernel wants its weights: [column block][tap][panel][column][panel_bytes of input channels],
// padded with zeros, so that one tile is one contiguous copy. In fp32 a panel is three, of half the bytes:
// one for each of the weights' thirds. The plain weights follow them all.
struct WeightTiling {
  int columns = 0;       // per block; a multiple of 32
  int panel_bytes = 0;   // 16, 64 or 128
  int stage_panels = 1;  // the panel count is a multiple of this
  bool swizzled = false;
  // Each 64 bytes' words are dealt out so that a lane's 16-byte load from a feature row is its wgmma
  // fragments.
  bool dealt_words = false;
};

// Columns are permuted within each 32 so that a lane's sums are runs of adjacent channels, 16 bytes a store.
__host__ __device__ constexpr int channel_of_column(int column, int run) {
  const int pair = column % 32 / 8, lane = column % 8 / 2, pairs_per_run = run / 2;
  return column / 32 * 32 + pair / pairs_per_run * 4 * run + lane * run + pair % pairs_per_run * 2 +
         column % 2;
}

struct Packing {
  WeightTiling tiling;
  int column_blocks = 0;
  int panels = 0;
  int run = 8;              // 8 for 16-bit results, 4 for fp32
  bool transposed = false;  // for dgrad, which sums over the output channels
  bool mirrored = false;    // taps in reverse order
  int plain_depth = 0;      // this and the next are the shape of a tap's plain weights; 0 except in fp32
  int plain_width = 0;

  // Of one column block, in the layer's dtype.
  __host__ __device__ size_t tap_bytes() const {
    return size_t{1} * panels * tiling.columns * tiling.panel_bytes;
  }
  __host__ __device__ size_t tiled_bytes(int taps) const {
    return tap_bytes() * taps * column_blocks * (plain_depth > 0 ? 3 : 2) / 2;
  }
  size_t bytes(int taps) const {
    return tiled_bytes(taps) + sizeof(float) * taps * plain_depth * plain_width;
  }
};

// Plain weights only. Grouped ones become block-diagonal.
void pack_weights(Dtype dtype, const Weights& weights, const Packing& packing, void* packed,
                  cudaStream_t stream);
// The same for fp16, bf16 and fp32 layers from a framework's weights, and with them the rest of the transfer.
void pack_parameters(const Transfer& transfer, const Packing& packing, void* packed, cudaStream_t stream);

}  // namespace latticebench::kernels
