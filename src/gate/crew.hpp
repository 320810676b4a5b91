#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gate/launcher.hpp"
#include "report/progress.hpp"

namespace lb::gate {

// A result or a network: what one request times. It gives the times of several lines.
struct Subject {
  std::string id;
  BySide<tune::StepJobs> jobs;  // one, unless it is a network
  const NetworkRun* network = nullptr;
};

// One subject to time, and what came of it.
struct Match {
  const Subject* subject = nullptr;
  bool with_costs = false;              // of maps and packing
  BySide<std::vector<Result>> results;  // one a pair
  // Both end the match.
  BySide<std::optional<Result>> faults;  // a process's result that has no time
  bool disturbed = false;
};

// The timing processes. Starting one and making its inputs take longer than timing, so several do those at
// once, as a wave. They then take turns at each case: while one is timed, all the others wait, and none is
// started or ended.
class Crew {
 public:
  Crew(const Launcher& launcher, const GateOptions& options, report::Progress& progress)
      : launcher_(&launcher), effort_(options.effort), seed_(options.order_seed), progress_(&progress) {}

  // Starts the first wave of the next time_pairs(), while other untimed work goes on.
  void start_ahead(size_t pairs);
  // Times every match in each of `pairs` pairs of fresh processes.
  void time_pairs(size_t pairs, std::vector<Match>& matches);
  // Ends the last wave.
  void dismiss() { start_wave(0); }

  struct Seconds {
    double starting = 0, preparing = 0, timing = 0;
  };
  const Seconds& seconds() const { return seconds_; }

 private:
  struct Process {
    Side side = kBase;
    std::unique_ptr<worker::Worker> worker;
  };

  void start_wave(size_t count);
  Result measure(const Process& process, const Match& match, const harness::Effort& effort) const;
  void prepare(Match& match);
  void take_turns(Match& match);

  const Launcher* launcher_;
  harness::Effort effort_;
  uint64_t seed_;
  report::Progress* progress_;
  std::vector<Process> wave_;
  bool wave_is_fresh_ = false;
  size_t earlier_processes_ = 0;  // of the waves before this one
  Seconds seconds_;
};

}  // namespace lb::gate
