#pragma once

#include <latticebench/dtype.hpp>
#include <optional>

namespace latticebench {

constexpr int kFp8AccumulatorBits = 13;

// The roundings that a variant declares beyond fp32 sums and one final rounding.
struct Numerics {
  // Significand bits that products are summed in: 24 for fp32, fewer in fp8 tensor cores.
  int accumulator_bits = 24;
  // Each tap's contribution to a row is rounded to this before it is added.
  std::optional<Element> tap_partials;
  // A row's running total is rounded to this after each tap, as with atomics on a half-precision output.
  std::optional<Element> running_total;
  // A computed operand (dequantised weights, a gradient scaled by the norm) is rounded to this before it is
  // multiplied.
  std::optional<Element> derived_operand;
  // The gradients of the weights and the bias are rounded to this once, though they are stored in fp32.
  std::optional<Element> weight_gradient;

  bool operator==(const Numerics& other) const {
    return accumulator_bits == other.accumulator_bits && tap_partials == other.tap_partials &&
           running_total == other.running_total && derived_operand == other.derived_operand &&
           weight_gradient == other.weight_gradient;
  }
};

}  // namespace latticebench
