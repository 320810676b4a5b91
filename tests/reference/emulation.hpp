#pragma once

#include "core/operands.hpp"
#include "reference/pose.hpp"

// Kernels' arithmetic, honest and not, done one rounding at a time.
namespace lb::test {

struct Arithmetic {
  // What the summed rows (features or gradient) and the factors that multiply them are rounded to.
  Element rows = Element::f32, factors = Element::f32;
  // If not f32, each operand is two numbers of this element, and the low halves' product is left out.
  Element halves = Element::f32;
  // What each edge's contribution, and the total after it, are rounded to.
  Element partial = Element::f32, total = Element::f32;
  // If not 0, a tensor core: eight products and the total are cut to this many bits of the largest, and
  // added.
  int aligned_bits = 0;
  // The edges are added in this many runs, whose totals are then added.
  int splits = 1;
  Element split_total = Element::f32;  // what a run's total is stored as
  bool shuffled = false;               // as atomics are
};

// Any pass of a convolution; pools and voxel operators that add or average their rows unweighted.
Operands emulate(const reference::Posed& posed, const Operands& inputs, const Arithmetic& arithmetic);

}  // namespace lb::test
