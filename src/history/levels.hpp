#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace lb::history {

// A stretch of a series, from its point `first` to its point `last`, and the fitted values there.
struct Level {
  size_t first = 0, last = 0;
  double start = 0, end = 0;
  double jump = 1;      // the ratio of the step into it; 1 where the series only bends
  bool drifts = false;  // its slope is more than noise
};

// Noisy values that are fewer than this show no step and no drift.
constexpr size_t kFewestRuns = 4;

// Of positive, noisy values. `chance` is how often noise alone may give a jump or a drift.
std::vector<Level> noisy_levels(std::span<const double> values, double chance);

}  // namespace lb::history
