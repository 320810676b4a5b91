#include <algorithm>

#include "kernels/conv/implicit/choice.hpp"

namespace latticebench::kernels {
namespace {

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
  return std::max({padding(kernel, problem) / 1.4, blocks / 2.0, reads_weights_per_warp ? 2.0 : 0.0});
}

std::vector<const GemmKernel*> suitable_kernels(const GemmProblem& problem, const Gpu& gpu) {
  std::vector<const GemmKernel*> kernels;
  for (const Engine engine :
       {Engine::resident, Engine::streamed, Engine::thin, Engine::warp, Engine::tiled}) {
    std::vector<const GemmKernel*> runnable;
    for (const GemmKernel& kernel : gemm_kernels()) {
      if (kernel.engine == engine && can_run(kernel, problem, gpu.architecture, gpu.shared_bytes)) {
        runnable.push_back(&kernel);
      }
    }
    // The general engines always offer their best fit.
    double limit = engine == Engine::warp ? 1 : 1e9;
    for (const GemmKernel* kernel : runnable)
      limit = std::min(limit, std::max(misfit(*kernel, problem), 1.0));
    std::copy_if(runnable.begin(), runnable.end(), std::back_inserter(kernels),
                 [&](const GemmKernel* kernel) { return misfit(*kernel, problem) <= limit; });
  }
  return kernels;
}

const char* variant_of(Engine engine, const ScheduleShape& schedule) {
  if (schedule.is_identity) return "pointwise";
  if (engine == Engine::thin) return "implicit_thin";
  if (schedule.splits > 1) return "implicit_split";
  if (schedule.ordering == Ordering::unsorted) return "implicit_unsorted";
  if (engine == Engine::resident) return "implicit_resident";
  return engine == Engine::streamed ? "implicit_wgmma" : "implicit_mma";
}

struct NamedSchedule {
  ScheduleShape shape;
  std::string suffix;
};

std::vector<NamedSchedule> schedules_for(const GemmKernel& kernel, const GemmProblem& problem,
                                         const MapUse& use, const Gpu& gpu) {
  const int rows = problem.target_rows, height = kernel.tile_rows;
  const int whole = round_up(std::max(rows, 1), kOrderBlock);
  // Wide rows are bound by the multiplies, which longer chunks save, so they count as narrower.
  const bool cached = size_t{1} * problem.source_rows * problem.row_bytes() <= gpu.cache_bytes;
  const int chunk =
      cached ? whole : chunk_rows_for(rows, std::min(problem.row_bytes(), 128), gpu.cache_bytes / 3);
  std::vector<NamedSchedule> schedules;
  const auto add = [&](Ordering ordering, int splits, int chunk_rows, const std::string& tail) {
    schedules.push_back(
        {{false, ordering, splits, height, chunk_rows}, std::string("-") + name_of(ordering) + tail});
  };
  if (use.is_identity) schedules.push_back({{true, Ordering::unsorted, 1, height, whole}, ""});
  add(Ordering::unsorted, 1, whole, "");
  add(Ordering::local, 1, whole, "");
  if (problem.weights.taps == 1) return schedules;
  add(Ordering::sorted, 1, chunk, "");
  if (!use.once) add(Ordering::peeled, 1, chunk, "");

  const bool splits_fit = int64_t{rows} * 3 < INT32_MAX;
  if (problem.weights.taps < 6 || !splits_fit ||
      (kernel.engine != Engine::streamed && kernel.engine != Engine::tiled)) {
    return schedules;
  }
  const Ordering finest = use.once ? Ordering::sorted : Ordering::peeled;
  add(finest, 3, chunk, "-3");
  // Splits pay only where whole tiles leave processors idle.
  if (ceil_div(rows, height) > gpu.processors) return schedules;
  add(finest, 2, chunk, "-2");
  add(Ordering::unsorted, 2, whole, "-2");
  if (!use.once) add(Ordering::sorted, 2, chunk, "-2");
  return schedules;
}

}  // namespace

const char* name_of(Ordering ordering) {
  constexpr const char* kNames[] = {"unsorted", "local", "sorted", "peeled"};
  return kNames[static_cast<int>(ordering)];
}

std::vector<GemmChoice> gemm_choices(const GemmProblem& problem, const MapUse& use, const Gpu& gpu) {
  std::vector<GemmChoice> choices;
  for (const GemmKernel* kernel : suitable_kernels(problem, gpu)) {
    for (const NamedSchedule& schedule : schedules_for(*kernel, problem, use, gpu)) {
      choices.push_back({kernel, schedule.shape, variant_of(kernel->engine, schedule.shape),
                         kernel->name + schedule.suffix,
                         estimate_us(*kernel, schedule.shape, problem, use, gpu)});
    }
  }
  std::stable_sort(choices.begin(), choices.end(),
                   [](const GemmChoice& a, const GemmChoice& b) { return a.estimated_us < b.estimated_us; });
  return choices;
}

}  // namespace latticebench::kernels
