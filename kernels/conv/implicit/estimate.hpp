#pragma once

#include "kernels/choice/costs.hpp"
#include "kernels/conv/implicit/gemm.hpp"
#include "kernels/map/gpu_parts.hpp"

namespace latticebench::kernels {

// Rough times in microseconds of one kernel on one task.
class Estimator {
 public:
  Estimator(const GemmKernel& kernel, const Task& task, const Costs& costs = fitted_costs());

  // The taps that an average row is multiplied by.
  double multiplied_taps(const ScheduleShape& schedule) const;
  double launch_us(const ScheduleShape& schedule) const;
  // No order's launch_us is less.
  double least_launch_us(int splits) const;
  // Without the rows and their index, which every choice needs.
  double build_us(const ScheduleShape& schedule) const;
  // That of one launch.
  double build_share_us(const ScheduleShape& schedule) const;

 private:
  double join_us(int splits) const;

  const Task* task_;
  const Costs* costs_;
  const GemmCost* cost_;
  double rows_, taps_, density_;
  double fine_taps_;  // the most that a strided layer's fine row has; 0 for other rows
  double stages_per_step_;
  double gathered_stages_;  // of a tile
  double tiles_per_processor_;
  double unsorted_odds_, sorting_gain_;
};

}  // namespace latticebench::kernels
