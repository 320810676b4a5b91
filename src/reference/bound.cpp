#include "reference/bound.hpp"

#include <algorithm>

namespace lb::reference {

// n additions each err by at most u * A, with signs that follow the zero-mean partial sums, so they add up
// as a random walk: 2 * sqrt(n) steps. Tensor cores truncate, which doubles a step. In fp32 that counts
// only among few terms: the partial sums of many stay far below A.
double summing_error(double terms, int bits) {
  const double truncated = bits < precision_of(Element::f32) ? terms : std::min(terms, kFewTerms);
  return 2 * (std::sqrt(terms) + std::sqrt(truncated)) / static_cast<double>(int64_t{1} << bits);
}

// A is the element's magnitude: the sum of its terms' absolute values, and so at least any partial sum.
// Rounding x to an element with unit roundoff u errs by at most u * max(|x|, its smallest normal number).
Bound row_bound(const Summation& summation, int64_t row, Element output, const Numerics& numerics) {
  const auto terms = static_cast<double>(summation.terms(row));
  // A partial sum of zeros rounds nothing, and each other one has a term of its own.
  const auto partials = static_cast<double>(summation.partials.value_or(
      summation.nonzero_terms ? summation.nonzero_terms[row] : summation.edges(row)));
  Bound bound;
  const auto add_roundings = [&](Element element, double in_magnitudes, double count) {
    bound.of_magnitude += in_magnitudes * unit_roundoff(element);
    bound.absolute += count * unit_roundoff(element) * smallest_normal(element);
  };

  const int bits = summation.integer_terms ? precision_of(Element::f32) : numerics.accumulator_bits;
  bound.of_magnitude += summing_error(terms, bits);
  // A GPU's fp32 atomics flush subnormal terms to zero.
  bound.absolute += terms * smallest_normal(Element::f32);
  // An error in a factor scales every term that it multiplies. Fast division and rsqrt err by a last place.
  add_roundings(Element::f32, 2 * summation.scale_roundings, 0);

  // The partials' magnitudes sum to at most A, and each is rounded once.
  if (numerics.tap_partials && partials > 0) add_roundings(*numerics.tap_partials, 1, partials);
  // The total, at most A, is rounded after each partial, the bias and each later step: all of them in the
  // worst case, and a random walk once that is less.
  if (numerics.running_total && partials + summation.later_steps > 0) {
    const double steps = partials + 1 + summation.later_steps;
    add_roundings(*numerics.running_total, std::min(steps, 2 * std::sqrt(steps)), 2 * steps);
  }
  // Each term has one rounded factor. Its underflow is in A, where such a factor is never less than normal.
  if (numerics.derived_operand) add_roundings(*numerics.derived_operand, 1, 0);
  // A has grown with a channel's scale, and what underflow lost before it grows too.
  bound.absolute *= summation.gain;

  // Last, the value with all that error is rounded to the output. ReLU never widens an error.
  output = numerics.weight_gradient.value_or(output);
  bound.of_value = unit_roundoff(output);
  bound.of_magnitude *= 1 + unit_roundoff(output);
  bound.absolute *= 1 + unit_roundoff(output);
  add_roundings(output, 0, 1);
  return bound;
}

}  // namespace lb::reference
