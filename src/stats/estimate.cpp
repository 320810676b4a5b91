#include "stats/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lb::stats {

Estimate Trimmed::estimate() const {
  const double freedom = kept - 1;
  return {mean, std::sqrt(squares / (kept * freedom)), freedom};
}

Trimmed trim(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const auto cut = std::ssize(values) / 5;
  const std::vector<double> middle(values.begin() + cut, values.end() - cut);
  for (double& value : values) value = std::clamp(value, middle.front(), middle.back());

  Trimmed trimmed{.mean = mean(middle), .kept = static_cast<int>(middle.size())};
  const double winsorised_mean = mean(values);
  for (const double value : values) trimmed.squares += (value - winsorised_mean) * (value - winsorised_mean);
  return trimmed;
}

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace lb::stats
