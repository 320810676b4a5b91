#include "harness/floor.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace lb::harness {

double floor_us(const Problem& problem, Device& device, Environment& known) try {
  if (known.copy_bytes_per_s == 0) known.copy_bytes_per_s = device.copy_bytes_per_s();
  if (known.copy_bytes_per_s == 0) return 0;
  const double moving_us = least_bytes(problem) / known.copy_bytes_per_s * 1e6;
  if (!problem.layer.is_conv()) return moving_us;

  const std::string& dtype = name_of(problem.layer.dtype);
  if (!known.matrix_flop_per_s.contains(dtype)) {
    const double rate = device.matrix_flop_per_s(problem.layer.dtype);
    if (rate == 0) return 0;
    known.matrix_flop_per_s[dtype] = rate;
  }
  return std::max(moving_us, useful_flop(problem) / known.matrix_flop_per_s.at(dtype) * 1e6);
} catch (const OutOfMemory&) {
  return 0;
}

}  // namespace lb::harness
