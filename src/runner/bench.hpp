#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "core/result.hpp"
#include "device/device.hpp"
#include "runner/effort.hpp"
#include "variants/plan_context.hpp"

namespace lb::runner {

// Hears whose code runs next: the configuration's or, with an empty name, the harness's own.
using StageListener = std::function<void(const std::string& config)>;

// A device with the settings that hold for a whole run.
class Bench {
 public:
  Bench(Device& device, TimingMode mode, StageListener listener)
      : device_(&device), mode_(mode), listener_(std::move(listener)) {}

  Device& device() const { return *device_; }

  // Each call tells the listener, and so starts a new deadline.
  void enter(const std::string& config);
  // Waits for the device first, so that a kernel's crash or hang is laid to its own configuration.
  void leave();

  // `after_warm_up` runs once, before the first sample.
  Timing time(std::function<void()> enqueue, bool synchronises, const Effort& effort,
              const std::function<void()>& after_warm_up = {});
  // Timed once, then remembered. Its sources must be built.
  double build_us(ProductEntry& entry);

 private:
  Device* device_;
  TimingMode mode_;
  StageListener listener_;
  std::string stage_;
};

}  // namespace lb::runner
