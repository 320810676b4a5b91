#pragma once

#include "kernels/conv/implicit/choice.hpp"
#include "variants/variant.hpp"

// Forward, one_shot and dgrad as an implicit GEMM.
namespace lb::cuda {

std::vector<kernels::GemmChoice> implicit_choices(const Problem& problem, const DeviceInfo& device);

std::unique_ptr<Plan> implicit_plan(PlanContext& context, const kernels::GemmChoice& choice);

}  // namespace lb::cuda
