#include "runner/bench.hpp"

#include <algorithm>

#include "runner/stopwatch.hpp"
#include "stats/samples.hpp"

namespace lb::runner {

void Bench::enter(const std::string& config) {
  stage_ = config;
  if (listener_) listener_(stage_);
}

void Bench::leave() {
  device_->synchronise();
  if (!stage_.empty()) enter("");
}

Timing Bench::time(std::function<void()> enqueue, bool synchronises, const Effort& effort,
                   const std::function<void()>& after_warm_up) {
  constexpr double kShortestSampleUs = 200, kLongestSampleUs = 1000;
  constexpr double kHeartbeatSeconds = 0.05;
  const double sample_us =
      std::clamp(effort.max_seconds * 1e6 / (2 * effort.min_samples), kShortestSampleUs, kLongestSampleUs);
  const auto sampler = device_->sampler({std::move(enqueue), mode_, synchronises, sample_us});
  if (after_warm_up) after_warm_up();

  stats::StoppingRule rule{.min_samples = effort.min_samples, .max_seconds = effort.max_seconds};
  // A raised time cap must be able to buy more samples.
  rule.max_samples =
      std::max({rule.max_samples, rule.min_samples,
                static_cast<int>(std::min(1000.0, effort.max_seconds * 1e6 / kLongestSampleUs))});
  std::vector<double> samples, clocks;
  int throttled = 0;
  const Stopwatch elapsed;
  double last_heartbeat = -kHeartbeatSeconds;
  do {
    if (elapsed.seconds() - last_heartbeat >= kHeartbeatSeconds) {
      last_heartbeat = elapsed.seconds();
      enter(stage_);
    }
    const Sample sample = sampler->take();
    samples.push_back(sample.microseconds);
    clocks.push_back(sample.sm_clock_mhz);
    throttled += sample.throttled ? 1 : 0;
  } while (!rule.is_met(samples, elapsed.seconds()));

  Timing timing = stats::summarise(std::move(samples));
  timing.sm_clock_mhz = static_cast<int>(stats::median(std::move(clocks)));
  timing.throttled_samples = throttled;
  return timing;
}

double Bench::build_us(ProductEntry& entry) {
  if (!entry.build_us) {
    entry.build_us =
        time([&] { entry.product->build(); }, entry.product->synchronises(), Effort::brief()).median;
  }
  return *entry.build_us;
}

}  // namespace lb::runner
