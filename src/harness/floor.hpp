#pragma once

#include <functional>
#include <optional>

#include "core/problem.hpp"
#include "core/result.hpp"
#include "core/stopwatch.hpp"
#include "device/device.hpp"

namespace lb::harness {

// The least time that a device's ceilings allow.
class Floors {
 public:
  // Measures the ceilings that `known` lacks, and stores them there. 0 if one cannot be measured for now.
  double us(const Problem& problem, Device& device, Environment& known);

 private:
  double rate(const std::function<double()>& measure);

  std::optional<Stopwatch> since_disturbed_;
};

}  // namespace lb::harness
