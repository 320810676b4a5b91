#pragma once

#include <cmath>

#include "reference/answer.hpp"

namespace lb::reference {

// The error that the elements of one output row may have.
struct Bound {
  double of_value = 0, of_magnitude = 0, absolute = 0;

  double at(double value, double magnitude) const {
    return of_value * std::fabs(value) + of_magnitude * magnitude + absolute;
  }
};

// Up to this many terms, a partial sum can be near the magnitude even though the signs are mixed.
constexpr double kFewTerms = 64;

// The share of the magnitude that adding terms of mixed signs in an accumulator of `bits` may lose.
double summing_error(double terms, int bits);

Bound row_bound(const Summation& summation, int64_t row, Element output, const Numerics& numerics);

// Below this, an element's rounding error stops shrinking with the value.
constexpr double smallest_normal(Element element) {
  if (element == Element::e4m3) return 0x1p-6;
  return element == Element::f16 ? 0x1p-14 : 0x1p-126;
}

}  // namespace lb::reference
