#pragma once

#include <cmath>
#include <numbers>

#include "core/random.hpp"

namespace lb::test {

// A log-normal factor: what one process's luck does to a time.
inline double luck(Random& random, double noise) {
  const double radius = std::sqrt(-2 * std::log1p(-random.real()));
  return std::exp(noise * radius * std::cos(2 * std::numbers::pi * random.real()));
}

}  // namespace lb::test
