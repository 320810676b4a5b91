#include "kernels/conv/implicit/estimate.hpp"

#include <algorithm>
#include <cmath>

namespace latticebench::kernels {
namespace {

size_t cost_row_of(const GemmKernel& kernel) {
  static const std::vector<size_t> rows = [] {
    std::vector<size_t> found;
    for (const GemmKernel& each : gemm_kernels()) {
      found.push_back(std::ranges::find(kCosts.kernels, each.name, &KernelCost::kernel) -
                      kCosts.kernels.begin());
      if (found.back() == kCosts.kernels.size())
        throw std::logic_error("costs.inc has no row for " + each.name);
    }
    return found;
  }();
  return rows[&kernel - gemm_kernels().data()];
}

// The taps that an average row is multiplied by. Orders do better on fewer taps, as in splits.
double multiplied_taps(const ScheduleShape& schedule, double waste, double density, double taps) {
  if (schedule.ordering != Ordering::unsorted) waste *= std::min(taps / 27, 1.0) / schedule.splits;
  return std::min(taps, density * (1 + waste * (1 - density / taps)));
}

// In a network a stage's submanifold layers share their map, and a strided layer has its own. Layers of
// different widths share a schedule only if they choose the same, so one that suits most counts as shared.
int launches_served(const ScheduleShape& schedule, const Task& task) {
  if (task.layer.pass == Pass::one_shot) return 1;
  constexpr int kUsualTileRows = 128;
  const int usual_splits = ceil_div(task.rows_out, kUsualTileRows) <= task.hardware.processors ? 2 : 1;
  const bool is_usual = task.rows_in == task.rows_out && schedule.ordering == Ordering::sorted &&
                        schedule.tile_rows == kUsualTileRows && schedule.splits == usual_splits;
  const int sharing = task.sites.launches > 0 ? task.sites.launches : 8;
  return is_usual ? sharing : std::min(sharing, 2);
}

}  // namespace

Estimator::Estimator(const GemmKernel& kernel, const Task& task, const Costs& costs)
    : task_(&task),
      costs_(&costs),
      cost_(&costs.kernels[cost_row_of(kernel)]),
      stages_per_step_(ceil_div(task.source_channels() * size_of(kernel.dtype),
                                kernel.tiling.panel_bytes * kernel.tiling.stage_panels)),
      tiles_per_processor_(1.0 * ceil_div(std::max(task.target_rows(), 1), kernel.tile_rows) *
                           ceil_div(task.target_channels(), kernel.tiling.columns) /
                           task.hardware.processors),
      density_(static_cast<double>(task.edges) / std::max(task.target_rows(), 1)) {}

double Estimator::launch_us(const ScheduleShape& schedule) const {
  const int taps = task_->layer.window.taps();
  const double steps = multiplied_taps(
      schedule, costs_->orderings[static_cast<size_t>(schedule.ordering)].waste, density_, taps);
  // The work of a processor, or the longest tile, whichever takes longer; both, where they are close.
  const double busy =
      tiles_per_processor_ * (steps * stages_per_step_ * cost_->stage + schedule.splits * cost_->tile);
  const double longest = ceil_div(taps, schedule.splits) * stages_per_step_ * cost_->lone_stage;
  const auto fourth_power = [](double value) { return value * value * (value * value); };
  const double gemm = cost_->launch + std::sqrt(std::sqrt(fourth_power(busy) + fourth_power(longest)));
  if (schedule.splits == 1) return gemm;
  return gemm + costs_->join +
         costs_->join_per_million_sums * 1e-6 * schedule.splits * std::max(task_->target_rows(), 1) *
             task_->target_channels();
}

double Estimator::build_us(const ScheduleShape& schedule) const {
  if (schedule.is_identity) return 0;
  const OrderingCost& cost = costs_->orderings[static_cast<size_t>(schedule.ordering)];
  return cost.fixed + cost.per_thousand_rows * 1e-3 * schedule.splits * task_->target_rows();
}

double Estimator::total_us(const ScheduleShape& schedule) const {
  return launch_us(schedule) + build_us(schedule) / launches_served(schedule, *task_);
}

}  // namespace latticebench::kernels
