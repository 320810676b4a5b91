#pragma once

#include <map>
#include <vector>

#include "stats/comparison.hpp"

// The test on times from stored runs.
namespace lb::stats {

// The logarithms of a line's time in each run, or of their means over the lines. Neither side is empty.
struct LogTimes {
  std::vector<double> base, candidate;
};

// Decides the lines at those indices, applies the waivers, and judges the geometric mean.
void judge_unpaired(Comparison& comparison, const std::map<size_t, LogTimes>& timed);

}  // namespace lb::stats
