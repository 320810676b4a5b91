#pragma once

#include "history/levels.hpp"

namespace lb::history {

// The chance of a false move that a folder's timed series divide among them. The true rate is a few times
// higher, since a fit chooses more than each test allows for.
constexpr double kFalseFolders = 0.0005;

// What a move must exceed to count.
struct Thresholds {
  double min_effect = 0.02;
  double resolution = 0;  // in the values' unit
  double chance = 0;      // of a false move in this series; 0 if its values are exact
};

// Between two points of a series, with the fitted values there. A step's points are neighbours.
struct Move {
  size_t from = 0, to = 0;
  double before = 0, after = 0;

  // Infinite for a cost that appears.
  double ratio() const { return after / before; }
};

struct Trend {
  std::vector<Level> levels;
  std::vector<Move> steps, drifts;

  bool has_moved() const { return !steps.empty() || !drifts.empty(); }
};

// No value is negative. A 0 is always exact: it says that there is no such work.
Trend trend_of(const std::vector<double>& values, const Thresholds& thresholds);

}  // namespace lb::history
