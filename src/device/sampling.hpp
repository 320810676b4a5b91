#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "device/device.hpp"

namespace lb {

// Empty work can fall between two ticks of a clock, and a time of 0 has no ratio to another.
constexpr double kShortestSampleUs = 1e-3;

// How many launches of about `launch_us` make one sample.
inline int launches_per_sample(const TimedWork& work, double launch_us, int most) {
  if (work.mode == TimingMode::cold) return 1;
  const double launches = std::round(work.sample_us / std::max(launch_us, kShortestSampleUs));
  return static_cast<int>(std::clamp<double>(launches, 1, most));
}

// The last launch has `after` more to follow it.
inline void enqueue_launches(const TimedWork& work, int count, int after = 0) {
  for (int following = after + count - 1; following >= after; --following) {
    if (work.announce) work.announce(following);
    work.enqueue();
  }
}

// The rate per second of work that does `amount` a launch. A ceiling is the best of a few short samples.
inline double peak_rate(Device& device, double amount, std::function<void()> enqueue) {
  constexpr int kSamples = 4, kMostTries = 12;
  // Launches this long hide their own cost, so they need no graph.
  const auto sampler =
      device.sampler({.enqueue = std::move(enqueue), .synchronises = true, .sample_us = 4000});
  double best_us = std::numeric_limits<double>::infinity();
  int calm = 0;
  for (int tries = 0; calm < kSamples && tries < kMostTries; ++tries) {
    const Sample sample = sampler->take();
    if (sample.disturbed) continue;
    best_us = std::min(best_us, sample.microseconds);
    ++calm;
  }
  if (calm == 0) throw Disturbed();
  return amount / best_us * 1e6;
}

}  // namespace lb
