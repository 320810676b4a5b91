#include "harness/floor.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace lb::harness {

double Floors::us(const Problem& problem, Device& device, Environment& known) {
  if (known.copy_bytes_per_s == 0) known.copy_bytes_per_s = rate([&] { return device.copy_bytes_per_s(); });
  if (known.copy_bytes_per_s == 0) return 0;
  const double moving_us = least_bytes(problem) / known.copy_bytes_per_s * 1e6;
  if (!problem.layer.is_conv()) return moving_us;

  const std::string& dtype = name_of(problem.layer.dtype);
  if (!known.matrix_flop_per_s.contains(dtype)) {
    const double flop_per_s = rate([&] { return device.matrix_flop_per_s(problem.layer.dtype); });
    if (flop_per_s == 0) return 0;
    known.matrix_flop_per_s[dtype] = flop_per_s;
  }
  return std::max(moving_us, useful_flop(problem) / known.matrix_flop_per_s.at(dtype) * 1e6);
}

double Floors::rate(const std::function<double()>& measure) {
  // A try can take a second, which every result on a busy machine would pay.
  constexpr double kPauseSeconds = 5;
  if (since_disturbed_ && since_disturbed_->seconds() < kPauseSeconds) return 0;
  try {
    return measure();
  } catch (const Disturbed&) {
    since_disturbed_.emplace();
    return 0;
  } catch (const OutOfMemory&) {
    return 0;
  }
}

}  // namespace lb::harness
