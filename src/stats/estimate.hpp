#pragma once

#include <vector>

namespace lb::stats {

struct Estimate {
  double centre = 0;
  double error = 0;    // the standard error
  double freedom = 0;  // of the error; infinite if it is assumed
};

// A sample with a fifth cut from each end, which is nothing below five values.
struct Trimmed {
  double mean = 0;
  double squares = 0;  // the winsorised sum of squared deviations
  int kept = 0;

  // Yuen's standard error; it needs two values.
  Estimate estimate() const;
};

// `values` must not be empty.
Trimmed trim(std::vector<double> values);
double mean(const std::vector<double>& values);

}  // namespace lb::stats
