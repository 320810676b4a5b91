#pragma once

#include <string>
#include <vector>

namespace lb::report::html {

// Maps values onto pixels, with a little room at both ends.
class LogAxis {
 public:
  // Values that no logarithmic axis can show do not count toward its range.
  LogAxis(const std::vector<double>& values, double first_pixel, double last_pixel);

  // A value outside the range lands on its end.
  double pixel(double value) const;
  double low() const;
  double high() const;
  // Two to nine round values; powers of two if `binary`.
  std::vector<double> ticks(bool binary = false) const;

 private:
  double low_ = 0, high_ = 0;  // as powers of ten
  double first_pixel_, last_pixel_;
};

// "0.5", "200", "1024", "20k", "1e-06"
std::string tick_label(double value);

}  // namespace lb::report::html
