#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>

#include "gate/options.hpp"
#include "tune/network_replay.hpp"

namespace lb::gate {

// A case ran out of memory, or a process could not start, while other processes of the gate were open.
struct Crowded : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Starts the processes of both builds, and sees to it that they all measure the same thing.
class Launcher {
 public:
  explicit Launcher(const GateOptions& options);

  // The process of each side that checks its outputs; they start at once. The first fixes the device.
  std::vector<std::unique_ptr<worker::Worker>> start_checkers(const std::vector<Side>& sides);
  // Any thread may call it, once both sides have had a checker. Throws Crowded.
  std::unique_ptr<worker::Worker> start_timer(Side side) const;

  // How many timing processes may be open at once.
  size_t processes() const { return processes_; }
  // Whether untimed work runs in several processes at once.
  bool overlaps() const { return processes_ > 2; }
  const worker::Greeting& greeting(Side side) const { return greetings_[side].value(); }

  // Both throw Crowded.
  Result replay(worker::Worker& worker, const NetworkRun& run, const tune::StepJobs& jobs,
                const harness::Effort& effort) const;
  Result measure(worker::Worker& worker, const worker::Job& job, const harness::Effort& effort) const;

 private:
  std::unique_ptr<worker::Worker> start(Side side, size_t sharing) const;
  Result unless_crowded(Result result) const;

  const GateOptions* options_;
  std::string device_;
  size_t processes_;
  BySide<std::optional<worker::Greeting>> greetings_;
};

std::string network_id(const NetworkRun& run);

// Enough for a look's pairs to start together, if the device has the room. A CPU gains nothing by that.
size_t default_processes(const DeviceInfo& device, size_t host_threads);

// Calls `action` with each index below `count`, each on a thread of its own, and throws the first's error.
void all_at_once(size_t count, const std::function<void(size_t)>& action);

}  // namespace lb::gate
