#pragma once

#include <vector>

#include "core/result.hpp"

namespace lb::stats {

// Both interpolate between neighbours, and give 0 for no values.
double quantile(std::vector<double> values, double fraction);
double median(std::vector<double> values);

// The median and the interquartile range, with the samples in the order taken.
Timing summarise(std::vector<double> samples);

// Sampling stops on a stable median or at a cap.
struct StoppingRule {
  int min_samples = 5;  // taken whatever they cost
  int max_samples = 40;
  double max_seconds = 0.03;
  double precision = 0.005;  // the half width of the median's 95% interval, over the median

  bool is_met(const std::vector<double>& samples, double elapsed_seconds) const;
};

}  // namespace lb::stats
