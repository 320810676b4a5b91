#pragma once

#include "core/tensor.hpp"
#include "reference/edge_map.hpp"

// The two sums of products that every pass of a convolution is made of. Operands are f32 or f64 tensors.
namespace lb::reference {

enum class Sums {
  integers,    // in fp32, which the exact fill is sized for
  reals,       // in fp64
  magnitudes,  // of absolute values, in fp32: they only feed a bound
};

// An operand, and the sizes that its rounding errors are relative to.
struct Factor {
  Tensor value, magnitude;
};

// `groups` matrices of `depth` by `width` for each tap.
struct Blocks {
  int64_t taps, groups, depth, width;

  bool is_diagonal() const { return depth == 1 && width == 1; }
};

// [lists, groups * width]: for each list, the sum over its links of rows[link.row] times weights[link.tap].
Tensor sum_over_links(const Adjacency& links, const Tensor& rows, const Tensor& weights, const Blocks& blocks,
                      Sums sums);

// [taps, groups, depth, width]: for each tap, the sum over its pairs of the outer product of their rows.
Tensor sum_over_pairs(const Lists<Pair>& pairs, const Tensor& inputs, const Tensor& outputs,
                      const Blocks& blocks, Sums sums);
// The same as a plain loop adds it: in fp32, one pair after another.
Tensor sum_over_pairs_in_order(const Lists<Pair>& pairs, const Tensor& inputs, const Tensor& outputs,
                               const Blocks& blocks);

}  // namespace lb::reference
