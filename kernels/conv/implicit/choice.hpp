#pragma once

#include <string_view>

#include "kernels/conv/implicit/gemm.hpp"
#include "kernels/map/gpu_parts.hpp"

// The ways to run an implicit GEMM, and the rule that ranks them when nothing has been measured.
namespace latticebench::kernels {

GemmProblem gemm_problem(const Task& task);

struct GemmChoice {
  const GemmKernel* kernel = nullptr;
  ScheduleShape schedule;

  std::string_view variant() const;
  ConfigName name() const;
};

// Every sensible choice of the variant or, if none is named, of all, with its estimated time.
void offer_gemms(const Task& task, std::string_view variant, const Offers& offers);

}  // namespace latticebench::kernels
