#include "report/html/log_axis.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace lb::report::html {

LogAxis::LogAxis(const std::vector<double>& values, double first_pixel, double last_pixel)
    : first_pixel_(first_pixel), last_pixel_(last_pixel) {
  constexpr double kFurthest = 30, kLeastSpan = 0.8;
  std::vector<double> powers;
  for (const double value : values) {
    if (value > 0 && std::isfinite(value))
      powers.push_back(std::clamp(std::log10(value), -kFurthest, kFurthest));
  }
  if (!powers.empty()) {
    low_ = std::ranges::min(powers);
    high_ = std::ranges::max(powers);
  }
  const double room = std::max(0.05 * (high_ - low_), (kLeastSpan - (high_ - low_)) / 2);
  low_ -= room;
  high_ += room;
}

double LogAxis::pixel(double value) const {
  const double power = value > 0 ? std::clamp(std::log10(value), low_, high_) : low_;
  return std::lerp(first_pixel_, last_pixel_, (power - low_) / (high_ - low_));
}

double LogAxis::low() const { return std::pow(10, low_); }
double LogAxis::high() const { return std::pow(10, high_); }

std::vector<double> LogAxis::ticks(bool binary) const {
  constexpr double kMostTicks = 8;
  const double base = binary ? 2 : 10, per_decade = 1 / std::log10(base);
  const int step = static_cast<int>(std::ceil((high_ - low_) * per_decade / kMostTicks));
  std::vector<double> multiples{1};
  if (!binary && high_ - low_ < 2.6) multiples = {1, 2, 5};
  if (!binary && high_ - low_ < 1.2) multiples = {1, 1.5, 2, 3, 5, 7};
  std::vector<double> ticks;
  for (int power = static_cast<int>(std::floor(low_ * per_decade / step)) * step; power <= high_ * per_decade;
       power += step) {
    for (const double multiple : multiples) {
      const double value = multiple * std::pow(base, power);
      if (value >= low() && value <= high()) ticks.push_back(value);
    }
  }
  return ticks;
}

std::string tick_label(double value) {
  if (value >= 1e6 && value < 1e9) return text("{:g}M", value / 1e6);
  if (value >= 1e4 && value < 1e6) return text("{:g}k", value / 1e3);
  return text("{:g}", value);
}

}  // namespace lb::report::html
