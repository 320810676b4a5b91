#include "stats/samples.hpp"

#include <algorithm>
#include <cmath>

namespace lb::stats {

double quantile(std::vector<double> values, double fraction) {
  if (values.empty()) return 0;
  std::sort(values.begin(), values.end());
  const double position = fraction * static_cast<double>(values.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, values.size() - 1);
  return std::lerp(values[below], values[above], position - static_cast<double>(below));
}

double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

Timing summarise(std::vector<double> samples) {
  Timing timing;
  timing.median = median(samples);
  timing.spread = quantile(samples, 0.75) - quantile(samples, 0.25);
  timing.samples = std::move(samples);
  return timing;
}

bool StoppingRule::is_met(const std::vector<double>& samples, double elapsed_seconds) const {
  if (std::ssize(samples) < std::max(min_samples, 1)) return false;
  if (std::ssize(samples) >= max_samples || elapsed_seconds >= max_seconds) return true;
  // For near-normal noise the median's standard error is 1.25 sigma / sqrt(n), and sigma is IQR / 1.35.
  constexpr double kHalfWidthPerSpread = 1.96 * 1.25 / 1.35;
  const Timing timing = summarise(samples);
  return kHalfWidthPerSpread * timing.spread <=
         precision * timing.median * std::sqrt(static_cast<double>(samples.size()));
}

}  // namespace lb::stats
