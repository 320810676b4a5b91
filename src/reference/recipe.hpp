#pragma once

#include "reference/check.hpp"

namespace lb::reference {

// The amplitudes of the exact fill's other terms. A shift and a residual count in units of their channel's
// scale, a power of two, so that scaling costs no bit.
constexpr int kLargestBias = 3, kLargestShift = 3, kLargestResidual = 7;

// The sizes of an exact fill. Its values are odd, and each of a weight matrix's sums has an odd count of odd
// weights, so that every edge adds an odd number, never zero, to every channel of its row.
struct Recipe {
  int row_amplitude = 1;     // of the summed rows: the features or, in backward, the gradient
  int factor_amplitude = 1;  // of what multiplies them: the weights or, in wgrad, the features
  int64_t kept_weights = 1;  // of the channels that a tap sums over; the others' weights are zero
  double row_density = 1;    // the share of the summed rows' elements that are not zero

  bool operator==(const Recipe&) const = default;
};

// The channels that one edge's contribution to one element sums over.
int64_t summed_channels(const Layer& layer);

// The operand whose rows a pass adds up.
inline Role summed_rows(const Layer& layer) {
  return layer.is_backward() ? Role::grad_output : Role::features;
}

Recipe exact_recipe(const Posed& posed, const Numerics& numerics);

// Where the sparse fill's summed rows are not zero, and how large they are there.
struct Scattering {
  double density = 1;
  double size = 1;
  int64_t run = 1;  // consecutive rows that are zero in the same channels
};

// Whether the operator only adds up rows of narrow values. Rounding a partial sum of one such term changes
// nothing, so its sparse fill has many; but they are multiples of 2^-11, which fp32 adds exactly.
bool adds_narrow_rows(const Layer& layer);

Scattering sparse_recipe(const Posed& posed);

}  // namespace lb::reference
