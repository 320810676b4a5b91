#pragma once

#include "kernels/conv/epilogue.hpp"
#include "kernels/pool/tiles.hpp"
#include "kernels/pool/walk.hpp"

// Convolution with one group per channel; weights are [taps, channels]. Deterministic.
namespace latticebench::kernels {

// dgrad is the same on the reversed table, with the gradient as input.
struct DepthwiseConv {
  const void* input = nullptr;
  const void* weights = nullptr;
  Epilogue epilogue;
  void* output = nullptr;
  int channels = 0;
};

void depthwise_conv(Dtype dtype, const Table& table, const DepthwiseConv& conv, Walk walk,
                    cudaStream_t stream);

size_t depthwise_wgrad_workspace(const Table& gather, int channels);
void depthwise_wgrad(Dtype dtype, const Table& gather, const void* features, const OutputGradient& gradient,
                     float* grad_weights, void* workspace, cudaStream_t stream);

// The same through tiles. These need can_tile(), and take no fp8.
void tiled_depthwise_conv(Dtype dtype, const EdgeTiles& tiles, int taps, const DepthwiseConv& conv,
                          cudaStream_t stream);

// `partials` is [parts, taps, channels].
int tiled_wgrad_parts(Dtype dtype, const EdgeTiles& tiles, int channels, int processors);
void tiled_depthwise_wgrad(Dtype dtype, const EdgeTiles& tiles, int taps, const void* features,
                           const OutputGradient& gradient, float* grad_weights, float* partials, int parts,
                           cudaStream_t stream);

}  // namespace latticebench::kernels
