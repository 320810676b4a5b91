#include "harness/bench.hpp"

#include <algorithm>
#include <random>

#include "device/sampling.hpp"
#include "stats/samples.hpp"

namespace lb::harness {
namespace {

struct Tally {
  std::vector<double> us, clocks;
  int throttled = 0;
  double seconds = 0;

  void add(const Sample& sample, double its_seconds) {
    us.push_back(sample.microseconds);
    clocks.push_back(sample.sm_clock_mhz);
    throttled += sample.throttled ? 1 : 0;
    seconds += its_seconds;
  }

  Timing timing() const {
    Timing summary = stats::summarise(us);
    summary.sm_clock_mhz = static_cast<int>(stats::median(clocks));
    summary.throttled_samples = throttled;
    return summary;
  }
};

bool is_hopeless(const Tally& calm, const Tally& all, const Effort& effort) {
  // Several of the scheduler's time slices.
  constexpr double kLeastSeconds = 0.02;
  if (!effort.retakes) return all.us.size() > calm.us.size() && std::ssize(all.us) >= effort.min_samples;
  return std::ssize(all.us) - std::ssize(calm.us) >= 2 * int64_t{effort.min_samples} &&
         all.seconds - calm.seconds >= std::max(kLeastSeconds, 3 * effort.max_seconds);
}

}  // namespace

Bench::Bench(Device& device, TimingMode mode, StageListener listener, ActivityMeter meter)
    : device_(&device),
      mode_(mode),
      listener_(std::move(listener)),
      meter_(std::move(meter)),
      chance_(std::random_device()()) {}

void Bench::enter(const std::string& config) {
  stage_ = config;
  since_entering_ = {};
  if (listener_) listener_(stage_);
}

void Bench::stay(const std::string& config) {
  constexpr double kHeartbeatSeconds = 0.05;
  if (config != stage_ || since_entering_.seconds() >= kHeartbeatSeconds) enter(config);
}

void Bench::leave() {
  device_->synchronise();
  if (!stage_.empty()) enter("");
}

std::unique_ptr<Sampler> Bench::sampler(TimedWork work, const Effort& effort) {
  constexpr double kShortestUs = 200, kLongestUs = 1000;
  work.mode = mode_;
  work.sample_us = std::clamp(effort.max_seconds * 1e6 / (2 * effort.min_samples), kShortestUs, kLongestUs);
  return device_->sampler(std::move(work));
}

Timing Bench::time(Sampler& sampler, const Effort& effort, const std::function<void()>& before_sample) {
  stats::StoppingRule rule{.min_samples = effort.min_samples, .max_seconds = effort.max_seconds};
  // A raised time cap must be able to buy more samples.
  rule.max_samples = std::max(
      {rule.max_samples, rule.min_samples, static_cast<int>(std::min(1000.0, effort.max_seconds * 1e3))});
  Tally calm, all;
  const std::string config = stage_;
  do {
    if (before_sample) before_sample();
    stay(config);
    const Stopwatch elapsed;
    const Sample sample = sampler.take();
    const double seconds = elapsed.seconds();
    all.add(sample, seconds);
    if (!sample.disturbed) calm.add(sample, seconds);
  } while (!rule.is_met(calm.us, calm.seconds) && !is_hopeless(calm, all, effort));

  if (std::ssize(calm.us) >= effort.min_samples) return calm.timing();
  ++disturbances_;
  return all.timing();
}

double Bench::cost_us(TimedWork work, const Effort& effort, const std::function<void()>& after_warm_up) {
  // Every build has taken samples of a brief timing's length for these, and longer ones would read lower.
  const auto brief_samples = sampler(std::move(work), Effort::brief());
  after_warm_up();
  Effort shorter = effort;
  shorter.max_seconds /= 3;
  return time(*brief_samples, shorter).median;
}

Activity Bench::activity(const TimedWork& work, const std::function<void()>& renew) {
  constexpr int kLaunches = 10;
  const std::string config = stage_;
  const auto alone_us = [&](int following) {
    stay(config);
    const Stopwatch elapsed;
    enqueue_launches(work, 1, following);
    device_->synchronise();
    return 1e6 * elapsed.seconds();
  };
  std::vector<double> walls_us(kLaunches);
  const auto launch_all = [&] {
    for (int following = kLaunches - 1; following >= 0; --following)
      walls_us[following] = alone_us(following);
  };
  // The first round warms up, and the wall time is taken outside the meter, which slows the host.
  for (int round = 0; round < 2; ++round) {
    launch_all();
    renew();
    alone_us(kLaunches);
  }
  const double wall_us = stats::median(walls_us);
  return {meter_(launch_all, kLaunches), wall_us};
}

double Bench::build_us(ProductEntry& entry, const Effort& effort) {
  if (entry.build_us) return *entry.build_us;
  const int before = disturbances_;
  const double us = cost_us({.enqueue = [&] { entry.build(); }, .synchronises = entry.part->waits}, effort);
  if (disturbances_ == before) entry.build_us = us;
  return us;
}

}  // namespace lb::harness
