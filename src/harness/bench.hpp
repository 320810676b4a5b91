#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "core/random.hpp"
#include "core/result.hpp"
#include "device/device.hpp"
#include "harness/effort.hpp"
#include "harness/spare_time.hpp"
#include "variants/plan_context.hpp"

namespace lb::harness {

// Hears whose code runs next: the configuration's or, with an empty name, the harness's own.
using StageListener = std::function<void(const std::string& config)>;

// The microseconds for which the GPU is busy in one of the `launches` that `run` makes and waits for.
using ActivityMeter = std::function<double(const std::function<void()>& run, int launches)>;

// A device with the settings that hold for a whole run.
class Bench {
 public:
  Bench(Device& device, TimingMode mode, StageListener listener, ActivityMeter meter = {});

  Device& device() const { return *device_; }
  TimingMode mode() const { return mode_; }
  // Differs in every process, so that no variant can foresee which launches are checked.
  Random& chance() { return chance_; }
  SpareTime& spare_time() { return spare_time_; }

  // Each call tells the listener, and so starts a new deadline.
  void enter(const std::string& config);
  // As enter(), but cheap enough for every launch: it starts a new deadline only now and then.
  void stay(const std::string& config);
  // Waits for the device first, so that a kernel's crash or hang is laid to its own configuration.
  void leave();

  std::unique_ptr<Sampler> sampler(TimedWork work, const Effort& effort);
  // What `before_sample` does counts toward neither the samples nor the effort's time. Disturbed samples are
  // left out, unless too few others come.
  Timing time(Sampler& sampler, const Effort& effort, const std::function<void()>& before_sample = {});
  // The median time of work that is done once for many launches. `after_warm_up` runs before the samples.
  double cost_us(
      TimedWork work, const Effort& effort, const std::function<void()>& after_warm_up = [] {});
  // How many timings so far had to keep disturbed samples.
  int disturbances() const { return disturbances_; }
  bool meters_activity() const { return static_cast<bool>(meter_); }
  // Of direct launches, each from an idle device. `renew` gives them other inputs.
  Activity activity(
      const TimedWork& work, const std::function<void()>& renew = [] {});
  // Remembered once it is timed undisturbed. Its sources must be built.
  double build_us(ProductEntry& entry, const Effort& effort);

 private:
  Device* device_;
  TimingMode mode_;
  StageListener listener_;
  ActivityMeter meter_;
  std::string stage_;
  Stopwatch since_entering_;
  Random chance_;
  SpareTime spare_time_;
  int disturbances_ = 0;
};

}  // namespace lb::harness
