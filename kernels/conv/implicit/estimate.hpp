#pragma once

#include <array>
#include <string_view>

#include "kernels/conv/implicit/gemm.hpp"
#include "kernels/map/gpu_parts.hpp"

// Rough times in microseconds, good only for ranking choices.
namespace latticebench::kernels {

// A stage is one tile's share of one tap over stage_panels of input channels.
struct KernelCost {
  std::string_view kernel;
  double launch;
  double stage;       // of a busy processor's time
  double lone_stage;  // from one stage of a tile to the next
  double tile;
};

struct OrderingCost {
  double waste;  // absent neighbours multiplied per edge, in a sparse 3x3x3 map
  double fixed;  // this and the next are of building the schedule
  double per_thousand_rows;
};

struct Costs {
  std::array<KernelCost, 19> kernels;
  std::array<OrderingCost, 4> orderings;  // by Ordering
  double join;                            // adding up the sums of splits
  double join_per_million_sums;
};

inline constexpr Costs kCosts
#include "kernels/conv/implicit/costs.inc"
    ;

// One kernel on one task.
class Estimator {
 public:
  Estimator(const GemmKernel& kernel, const Task& task, const Costs& costs = kCosts);

  double launch_us(const ScheduleShape& schedule) const;
  double build_us(const ScheduleShape& schedule) const;
  // A launch and its share of the build.
  double total_us(const ScheduleShape& schedule) const;

 private:
  const Task* task_;
  const Costs* costs_;
  const KernelCost* cost_;
  int stages_per_step_;
  double tiles_per_processor_;
  double density_;
};

}  // namespace latticebench::kernels
