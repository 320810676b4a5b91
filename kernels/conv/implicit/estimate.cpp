#include <algorithm>
#include <cmath>

#include "kernels/conv/implicit/choice.hpp"

namespace latticebench::kernels {
namespace {

struct OrderingCost {
  double waste;  // see multiplied_taps
  double fixed_us, us_per_thousand_rows;
};

// Fitted to 3x3x3 maps of LiDAR scans on an H100.
constexpr OrderingCost kOrderings[] = {{4.5, 5, 0.12}, {1.5, 17, 0.22}, {0.85, 24, 0.25}, {0.55, 107, 0.24}};

// The taps that an average row is multiplied by. Orders do better on fewer taps, as in splits.
double multiplied_taps(const ScheduleShape& schedule, double density, double taps) {
  double waste = kOrderings[static_cast<int>(schedule.ordering)].waste;
  if (schedule.ordering != Ordering::unsorted) waste *= std::min(taps / 27, 1.0) / schedule.splits;
  return std::min(taps, density * (1 + waste * (1 - density / taps)));
}

// In a network a stage's submanifold layers share their map, and a strided layer has its own. Layers of
// different widths share a schedule only if they choose the same, so one that suits most counts as shared.
int launches_served(const ScheduleShape& schedule, const GemmProblem& problem, const MapUse& use,
                    const Gpu& gpu) {
  if (use.once) return 1;
  if (problem.source_rows != problem.target_rows) return 2;
  constexpr int kUsualTileRows = 128;
  const int usual_splits = ceil_div(problem.target_rows, kUsualTileRows) <= gpu.processors ? 2 : 1;
  const bool is_usual = schedule.ordering == Ordering::sorted && schedule.tile_rows == kUsualTileRows &&
                        schedule.splits == usual_splits;
  return is_usual ? 8 : 2;
}

double schedule_us(const ScheduleShape& schedule, const GemmProblem& problem) {
  if (schedule.is_identity) return 0;
  const OrderingCost& cost = kOrderings[static_cast<int>(schedule.ordering)];
  return cost.fixed_us + cost.us_per_thousand_rows * schedule.splits * problem.target_rows / 1000;
}

}  // namespace

double estimate_us(const GemmKernel& kernel, const ScheduleShape& schedule, const GemmProblem& problem,
                   const MapUse& use, const Gpu& gpu) {
  const KernelCost& cost = kernel.cost;
  const int rows = std::max(problem.target_rows, 1), taps = problem.weights.taps;
  const int stages_per_step =
      ceil_div(problem.row_bytes(), kernel.tiling.panel_bytes * kernel.tiling.stage_panels);
  const double tiles =
      1.0 * ceil_div(rows, kernel.tile_rows) * ceil_div(problem.target_channels(), kernel.tiling.columns);
  const double steps = multiplied_taps(schedule, static_cast<double>(use.edges) / rows, taps);

  // The work of a processor, or the longest tile, whichever takes longer; both, where they are close.
  const double busy =
      tiles * (steps * stages_per_step * cost.stage + schedule.splits * cost.tile) / gpu.processors;
  const double longest = ceil_div(taps, schedule.splits) * stages_per_step * cost.lone_stage;
  const double gemm = cost.launch + std::sqrt(std::hypot(busy * busy, longest * longest));
  const double joining =
      schedule.splits == 1 ? 0 : 2 + 1.8e-6 * schedule.splits * rows * problem.target_channels();
  return gemm + joining + schedule_us(schedule, problem) / launches_served(schedule, problem, use, gpu);
}

}  // namespace latticebench::kernels
