#pragma once

#include <map>
#include <vector>

#include "core/problem.hpp"
#include "core/tensor.hpp"

namespace lb {

// With N input rows, M output rows, and `in` and `out` channels:
enum class Role {
  features,       // [N, in]
  weights,        // [taps, in, out], or [taps, groups, in/groups, out/groups]; int8 and int4 take a byte each
  bias,           // [out], stored like the output
  scales,         // f32 [taps, ceil(in / weight_group), out]
  offsets,        // as scales
  grad_output,    // [M, out]
  saved_output,   // [M, out]: the forward result, where backward needs it (ReLU's mask, a pool's maxima)
  output,         // [M, out]
  grad_features,  // [N, in]
  grad_weights,   // f32, shaped like the weights
  grad_bias,      // f32 [out]
  output_coords,  // i32 [M, 4]
  table,          // i32 [taps, M] of input rows or, reversed, [taps, N] of output rows; -1 for no edge
  pair_starts,    // i32 [taps + 1]: where each tap's pairs begin
  pairs,          // i32 [edges, 2]: (input row, output row), in any order within a tap
};
LB_ENUM_NAMES(Role, "features", "weights", "bias", "scales", "offsets", "grad_output", "saved_output",
              "output", "grad_features", "grad_weights", "grad_bias", "output_coords", "table", "pair_starts",
              "pairs")
constexpr int kRoleCount = static_cast<int>(Role::pairs) + 1;

struct OperandSpec {
  Role role;
  Element element;
  Shape shape;

  size_t bytes() const { return static_cast<size_t>(element_count(shape)) * size_of(element); }
};

// What the problem's pass reads and writes, coordinates and points aside.
std::vector<OperandSpec> inputs_of(const Problem& problem);
std::vector<OperandSpec> outputs_of(const Problem& problem);

using Operands = std::map<Role, Tensor>;

}  // namespace lb
