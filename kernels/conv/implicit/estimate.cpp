#include "kernels/conv/implicit/estimate.hpp"

#include <algorithm>

namespace latticebench::kernels {
namespace {

constexpr double kWindowTaps = 27;

size_t cost_row_of(const GemmKernel& kernel) {
  static const std::vector<size_t> rows = [] {
    std::vector<size_t> found;
    for (const GemmKernel& each : gemm_kernels()) found.push_back(gemm_cost_row(each.dtype, each.name));
    return found;
  }();
  return rows[&kernel - gemm_kernels().data()];
}

double fine_taps_of(const Layer& layer) {
  const Window& window = layer.window;
  if (window.stride == Axes{1, 1, 1} || layer.is_transposed() == layer.is_backward()) return 0;
  double taps = 1;
  for (int axis = 0; axis < 3; ++axis) taps *= ceil_div(window.kernel[axis], window.stride[axis]);
  // A tile may hold the last rows of one mask and the first of the next.
  return std::max(taps, 2.0);
}

// A level's wide layers differ in width, and share a schedule only if they choose the same. So one that suits
// most counts as shared by all of the launches, and any other by half. Narrow layers have short tiles of
// their own.
double launches_served(const ScheduleShape& schedule, const Task& task) {
  const int sharing = task.launches_per_map();
  if (sharing <= 2) return sharing;
  constexpr int kUsualTileRows = 128;
  const int tiles = ceil_div(task.rows_out, kUsualTileRows), processors = task.hardware.processors;
  const int usual_splits = 2 * tiles <= processors ? 3 : tiles <= processors ? 2 : 1;
  const bool is_usual = schedule.ordering == Ordering::binned && schedule.tile_rows == kUsualTileRows &&
                        (schedule.splits == usual_splits || task.layer.dtype == Dtype::fp32);
  return is_usual || schedule.tile_rows < kUsualTileRows ? sharing : std::max(sharing / 2.0, 2.0);
}

}  // namespace

Estimator::Estimator(const GemmKernel& kernel, const Task& task, const Costs& costs)
    : task_(&task),
      costs_(&costs),
      cost_(&costs.gemms[cost_row_of(kernel)]),
      rows_(std::max(task.target_rows(), 1)),
      taps_(task.layer.window.taps()),
      density_(std::clamp(static_cast<double>(task.edges) / rows_, 0.01, taps_)),
      fine_taps_(fine_taps_of(task.layer)) {
  const double stages = 1.0 * task.source_channels() * size_of(kernel.dtype) /
                        (kernel.tiling.panel_bytes * kernel.tiling.stage_panels);
  stages_per_step_ = std::ceil(stages);
  gathered_stages_ = density_ * (stages_per_step_ + stages) / 2;
  // In fp32 a warp skips the half of its columns that a narrow layer lacks.
  const bool skips_half =
      kernel.dtype == Dtype::fp32 && kernel.engine != Engine::streamed && task.target_channels() <= 16;
  if (skips_half) stages_per_step_ *= 0.65;
  tiles_per_processor_ = std::ceil(rows_ / kernel.tile_rows) *
                         ceil_div(task.target_channels(), kernel.tiling.columns) / task.hardware.processors;
  // Shorter groups waste less, and so do orders of more rows, of fewer taps, and of fuller masks.
  const double group = 1.0 * std::min(kernel.tile_rows, kGroupRows) / kGroupRows;
  unsorted_odds_ = density_ / taps_ * std::sqrt(group * std::sqrt(group));
  sorting_gain_ = taps_ / kWindowTaps * std::sqrt(1e4 * (1 - density_ / taps_) / rows_) *
                  (fine_taps_ > 0 ? costs.fine_waste : 1);
}

double Estimator::multiplied_taps(const ScheduleShape& schedule) const {
  double odds = costs_->orderings[static_cast<size_t>(schedule.ordering)].waste * unsorted_odds_;
  if (schedule.ordering != Ordering::unsorted) odds *= sorting_gain_ / schedule.splits;
  if (schedule.ordering == Ordering::local) odds *= std::sqrt(std::max(rows_ / kOrderBlock, 1.0));
  return density_ + (taps_ - density_) * odds / (1 + odds);
}

double Estimator::launch_us(const ScheduleShape& schedule) const {
  const double steps = multiplied_taps(schedule), splits = schedule.splits;
  const bool is_sorted = schedule.ordering != Ordering::unsorted;
  // The fuller the tiles, the more alike, and the longer processors idle in the last round.
  double tiles = tiles_per_processor_ * splits;
  tiles += (std::ceil(tiles) - tiles) * steps / taps_ * std::sqrt(steps / taps_);
  const double gathering =
      gathered_stages_ * cost_->gathered_stage * (is_sorted ? 1 : costs_->unsorted_gather);
  const double busy = tiles * ((steps * stages_per_step_ * cost_->stage + gathering) / splits + cost_->tile);

  double most_steps = is_sorted && fine_taps_ > 0 ? std::max(steps, fine_taps_)
                                                  : std::min(taps_, steps * costs_->longest_tile);
  if (splits > 1) most_steps = most_steps / splits + costs_->split_steps;
  // Blocks that share a multiprocessor slow the longest tile for as long as they have work.
  const double lone = most_steps * stages_per_step_ * cost_->lone_stage;
  const double gemm = cost_->launch + overlapped(busy, lone + cost_->crowding * std::min(busy, lone));
  return gemm + join_us(schedule.splits);
}

double Estimator::least_launch_us(int splits) const {
  const double tile = density_ * stages_per_step_ * cost_->stage + splits * cost_->tile;
  return cost_->launch + tiles_per_processor_ * tile + join_us(splits);
}

double Estimator::join_us(int splits) const {
  if (splits == 1) return 0;
  return costs_->join + costs_->join_per_million_sums * 1e-6 * splits * rows_ * task_->target_channels();
}

double Estimator::build_us(const ScheduleShape& schedule) const {
  if (schedule.is_identity) return 0;
  const OrderingCost& cost = costs_->orderings[static_cast<size_t>(schedule.ordering)];
  const double windows = taps_ / kWindowTaps;
  const double thousands = rows_ * 1e-3 * (1 + costs_->build_per_split * (schedule.splits - 1));
  const double us = cost.fixed + cost.per_window * windows +
                    thousands * (cost.per_thousand_rows + cost.per_thousand_windows * windows);
  if (schedule.ordering != Ordering::peeled) return us;
  return us + costs_->peel * std::sqrt(windows / schedule.splits * (1 - density_ / taps_)) *
                  (fine_taps_ > 0 ? costs_->fine_peel : 1);
}

double Estimator::build_share_us(const ScheduleShape& schedule) const {
  return build_us(schedule) / launches_served(schedule, *task_);
}

}  // namespace latticebench::kernels
