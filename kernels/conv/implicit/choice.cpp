#include "kernels/conv/implicit/choice.hpp"

#include <algorithm>
#include <limits>
#include <optional>

#include "kernels/conv/implicit/estimate.hpp"
#include "kernels/conv/steps.hpp"
#include "kernels/map/order/binned.hpp"

namespace latticebench::kernels {
namespace {

// Then the reversed map is the forward one with its taps mirrored.
bool is_symmetric(const Layer& layer) {
  const Window& window = layer.window;
  return layer.support == Support::submanifold &&
         window.padding == default_padding(window.kernel, window.dilation);
}

// How much more a kernel multiplies than the narrowest tiles would.
double padding(const GemmKernel& kernel, const GemmProblem& problem) {
  const WeightTiling& tiling = kernel.tiling;
  const auto ratio = [](int size, int step, int finest) {
    return static_cast<double>(round_up(size, step)) / round_up(size, finest);
  };
  return ratio(problem.target_channels(), tiling.columns, 32) *
         ratio(problem.row_bytes(), tiling.panel_bytes * tiling.stage_panels, 64);
}

// At most 1 for a kernel whose tiles suit the channels. Each column block gathers the rows again.
double misfit(const GemmKernel& kernel, const GemmProblem& problem) {
  const int blocks = ceil_div(std::min(problem.target_channels(), 256), kernel.tiling.columns);
  const bool reads_weights_per_warp = kernel.engine == Engine::warp && problem.row_bytes() > 256;
  return std::max({padding(kernel, problem) / 1.4, blocks / 2.0, reads_weights_per_warp ? 2.0 : 0.0, 1.0});
}

// Calls action(kernel) for those that fit and, but for the warp engine, for each engine's best fit.
template <class Action>
void for_suitable_kernels(const GemmProblem& problem, const Hardware& gpu, std::string_view wanted,
                          const Action& action) {
  const auto runs = [&](const GemmKernel& kernel) {
    return can_run(kernel, problem, gpu.code_architecture, gpu.shared_memory_bytes);
  };
  constexpr size_t kEngines = 5;
  std::array<double, kEngines> limits{};  // 0 until needed; a search per kernel slows planning by a fifth
  const auto limit_of = [&](Engine engine) {
    double& limit = limits[static_cast<size_t>(engine)];
    if (limit != 0) return limit;
    limit = engine == Engine::warp ? 1 : 1e9;
    for (const GemmKernel& rival : gemm_kernels()) {
      if (limit == 1) break;
      if (rival.engine == engine && rival.dtype == problem.dtype && runs(rival))
        limit = std::min(limit, misfit(rival, problem));
    }
    return limit;
  };
  for (const GemmKernel& kernel : gemm_kernels()) {
    if (kernel.dtype != problem.dtype || !(wanted.empty() || wanted.starts_with(kernel.name))) continue;
    if (!runs(kernel)) continue;
    if (const double own = misfit(kernel, problem); own == 1 || own <= limit_of(kernel.engine))
      action(kernel);
  }
}

// The rows that are sorted together.
int sorted_chunk_rows(const GemmProblem& problem, const Hardware& gpu) {
  const bool cached = size_t{1} * problem.source_rows * problem.row_bytes() <= gpu.cache_bytes;
  // Wide rows are bound by the multiplies, which longer chunks save, so they count as narrower.
  return cached
             ? round_up(std::max(problem.target_rows, 1), kOrderBlock)
             : chunk_rows_for(problem.target_rows, std::min(problem.row_bytes(), 128), gpu.cache_bytes / 3);
}

// Whether a row's sums have the same bits in any tile. Warps interleave the steps of wide or thin rows, and
// fp8's sums are cut short in every step.
bool ignores_tiling(const GemmKernel& kernel, const Task& task) {
  if (kernel.dtype == Dtype::fp8 || kernel.engine == Engine::thin) return false;
  return kernel.engine != Engine::warp ||
         task.source_channels() * size_of(kernel.dtype) <= kernel.tiling.panel_bytes;
}

template <class Action>
void for_sensible_schedules(const GemmKernel& kernel, const Task& task, int chunk_rows, bool is_for_rule,
                            const Action& action) {
  const int rows = task.target_rows(), taps = task.layer.window.taps();
  const int whole = round_up(std::max(rows, 1), kOrderBlock);
  const bool once = task.layer.pass == Pass::one_shot;
  const bool can_bin = taps <= kMostBinnedTaps && ignores_tiling(kernel, task);
  const auto add = [&](Ordering ordering, int splits) {
    if (ordering == Ordering::binned && !can_bin) return;
    // Bins order a split as well as a sort does, and sooner, so the rule need not weigh both.
    if (ordering == Ordering::sorted && splits > 1 && can_bin && is_for_rule) return;
    action({.ordering = ordering,
            .splits = splits,
            .tile_rows = kernel.tile_rows,
            .chunk_rows = ordering >= Ordering::binned ? chunk_rows : whole});
  };
  if (taps == 1 && is_symmetric(task.layer))
    action({.is_identity = true, .tile_rows = kernel.tile_rows, .chunk_rows = whole});
  add(Ordering::unsorted, 1);
  add(Ordering::local, 1);
  if (taps == 1) return;
  add(Ordering::binned, 1);
  add(Ordering::sorted, 1);
  if (!once) add(Ordering::peeled, 1);

  const bool can_split = kernel.engine == Engine::streamed || kernel.engine == Engine::tiled;
  if (taps < 6 || int64_t{rows} * 3 >= INT32_MAX || !can_split) return;
  const Ordering finest = once ? Ordering::sorted : Ordering::peeled;
  add(finest, 3);
  add(Ordering::binned, 3);
  // fp32 has the longest tiles, and gains from a third split even where peeling does not pay.
  if (!once && kernel.dtype == Dtype::fp32) add(Ordering::sorted, 3);
  // Splits pay only where whole tiles leave processors idle.
  if (ceil_div(rows, kernel.tile_rows) > task.hardware.processors) return;
  add(finest, 2);
  add(Ordering::binned, 2);
  add(Ordering::unsorted, 2);
  if (!once) add(Ordering::sorted, 2);
}

}  // namespace

GemmProblem gemm_problem(const Task& task) {
  const Layer& layer = task.layer;
  const bool backward = layer.pass == Pass::dgrad;
  Weights weights = weights_of(layer);
  weights.format = WeightFormat::plain;
  return {.dtype = layer.dtype,
          .weights = weights,
          .source_rows = task.source_rows(),
          .target_rows = task.target_rows(),
          .transposed = backward,
          .mirrored = backward && is_symmetric(layer),
          .scaled = !backward && layer.normalises()};
}

std::string_view GemmChoice::variant() const {
  if (schedule.is_identity) return "pointwise";
  if (kernel->engine == Engine::thin) return "implicit_thin";
  if (schedule.splits > 1) return "implicit_split";
  if (schedule.ordering == Ordering::unsorted) return "implicit_unsorted";
  if (kernel->engine == Engine::resident) return "implicit_resident";
  return kernel->engine == Engine::streamed ? "implicit_wgmma" : "implicit_mma";
}

ConfigName GemmChoice::name() const {
  constexpr std::array kOrderings{"-unsorted", "-local", "-binned", "-sorted", "-peeled"};
  ConfigName name;
  name << kernel->name;
  if (!schedule.is_identity) name << kOrderings[static_cast<size_t>(schedule.ordering)];
  if (schedule.splits > 1) name << "-" << schedule.splits;
  return name;
}

void offer_gemms(const Task& task, std::string_view variant, const Offers& offers) {
  const GemmProblem problem = gemm_problem(task);
  const int chunk_rows = sorted_chunk_rows(problem, task.hardware);
  // The rule wants only the best of all, and most cannot be that.
  double least_us = std::numeric_limits<double>::infinity();
  for_suitable_kernels(problem, task.hardware, offers.wanted, [&](const GemmKernel& kernel) {
    std::optional<Estimator> estimator;  // a choice by name needs no ranking
    if (offers.wanted.empty()) estimator.emplace(kernel, task);
    for_sensible_schedules(kernel, task, chunk_rows, variant.empty(), [&](const ScheduleShape& schedule) {
      const GemmChoice choice{&kernel, schedule};
      if (!variant.empty() && choice.variant() != variant) return;
      if (!estimator) return offers.add(choice);
      const double share_us = estimator->build_share_us(schedule);
      if (variant.empty() && estimator->least_launch_us(schedule.splits) + share_us >= least_us) return;
      const double us = estimator->launch_us(schedule) + share_us;
      least_us = std::min(least_us, us);
      offers.add(choice, us);
    });
  });
}

}  // namespace latticebench::kernels
