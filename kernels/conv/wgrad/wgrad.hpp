#pragma once

#include "kernels/conv/wgrad/division.hpp"

// The weight gradient as a split-K implicit GEMM. A block sums one worker's edges for one tile of input by
// output channels, and the workers' fp32 sums are then added in a fixed order.
namespace latticebench::kernels {

enum class WgradEngine {
  portable,  // mma.sync, or plain multiplies for fp32; squares of 32, 64, 96 or 128. bf16, tf32 need sm_80
  wgmma,     // sm_90a, and not tf32; 32x32, 64x64, 128x128, and 128x256 and 256x128 or in fp32 128x96
  bundled,   // as wgmma, but 64x64 for all the taps of a bundle; needs bundled edges and a single band
};

struct WgradTile {
  WgradEngine engine = WgradEngine::portable;
  int in = 64;
  int out = 64;
  int stages = 0;  // steps in flight, or panels if bundled; fewer let more blocks share a multiprocessor
};

struct Wgrad {
  Dtype dtype = Dtype::fp16;
  int channels_in = 0;
  int channels_out = 0;
  WgradTile tile;
  TapEdges edges;

  int channel_tiles() const { return ceil_div(channels_in, tile.in) * ceil_div(channels_out, tile.out); }
};

// The workers of one band whose blocks fill the current device `waves` times.
int wgrad_band_workers(const Wgrad& wgrad, int waves);

size_t wgrad_workspace(const Wgrad& wgrad, const Division& division);

// The rows of both operands have aligned_pitch. Writes all of grad_weights [taps, channels_in, channels_out].
void weight_gradient(const Wgrad& wgrad, const Division& division, const void* features, const void* gradient,
                     float* grad_weights, void* workspace, cudaStream_t stream);

}  // namespace latticebench::kernels
