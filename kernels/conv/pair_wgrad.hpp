#pragma once

#include "kernels/conv/pair_operands.hpp"

// The weight gradient over pair lists. Each tap is shared between as many blocks as its count calls for; they
// write fp32 partial sums, which are added in a fixed order. bf16 and tf32 need sm_80.
namespace lb::kernels {

// A block's square of input by output channels.
enum class PairWgradTile { c32 = 32, c64 = 64, c96 = 96, c128 = 128 };

struct PairWgrad {
  Scalar scalar = Scalar::f16;
  PairLists lists;
  int channels_in = 0;
  int channels_out = 0;
  PairWgradTile tile = PairWgradTile::c64;
  int share = 0;  // the most pairs that one block takes
};

// The share at which the blocks fill the current device `waves` times.
int pair_wgrad_share(const PairWgrad& wgrad, int waves);

size_t pair_wgrad_workspace(const PairWgrad& wgrad);

// The rows of both operands have aligned_pitch. Writes all of grad_weights [taps, channels_in, channels_out].
void pair_wgrad(const PairWgrad& wgrad, const void* features, const void* gradient, float* grad_weights,
                void* workspace, cudaStream_t stream);

}  // namespace lb::kernels
