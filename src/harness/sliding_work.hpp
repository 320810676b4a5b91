#pragma once

#include <functional>
#include <vector>

#include "harness/bench.hpp"
#include "harness/ready_plan.hpp"
#include "harness/tape.hpp"

namespace lb::harness {

// Back-to-back launches, each on another window of its tape. A run that ends on the real fill leaves outputs
// that can be checked. Nothing that a variant sees tells it which runs end so, or which launch is their last.
class SlidingWork {
 public:
  struct Part {
    ReadyPlan* plan;
    const Tape* tape;
    DeviceOperands* outputs;
  };
  // `enqueue` launches every part's plan.
  SlidingWork(Bench& bench, std::vector<Part> parts, std::function<void()> enqueue, bool synchronises)
      : bench_(&bench), parts_(std::move(parts)), enqueue_(std::move(enqueue)), synchronises_(synchronises) {}

  // The timed samples see only new inputs. If there is an `audit`, samples that end on the real fill are
  // mixed in at random, and it is called after each.
  Timing time(const Effort& effort, const std::function<void()>& audit = {});
  // Of the latest time().
  int launches_per_sample() const { return launches_per_sample_; }

  // Untimed, and recorded as a sample is.
  void run_to_real_fill(int launches);
  // Of `enqueue` in place of the usual work, on new inputs.
  Activity activity(std::function<void()> enqueue);

 private:
  TimedWork ending_at(int last_position);
  std::function<void()> replay_collector();
  int draw_last_position();
  void stage(std::optional<int> real_position);

  Bench* bench_;
  std::vector<Part> parts_;
  std::function<void()> enqueue_;
  bool synchronises_;
  int launches_per_sample_ = 1;
};

}  // namespace lb::harness
