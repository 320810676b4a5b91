#include <algorithm>

#include "kernels/conv/implicit/choice.hpp"

namespace lb::kernels {

double estimate_us(const GemmKernel& kernel, const ScheduleShape& schedule, const GemmProblem& problem,
                   const MapUse& use, const Gpu& gpu) {
  constexpr double kWaste[] = {3.5, 2.2, 1.8, 1.5};
  constexpr double kFlopPerUs[] = {1.5e6, 1.5e6, 2.5e6, 5e6, 5e6};
  const double waste =
      schedule.is_identity ? 0.9 : kWaste[static_cast<int>(schedule.ordering)] * schedule.splits;
  return waste * use.edges * ImplicitGemm(kernel, problem, schedule.splits).flop_per_row() /
         (kFlopPerUs[static_cast<int>(kernel.engine)] * gpu.processors);
}

}  // namespace lb::kernels
