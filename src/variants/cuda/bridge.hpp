#pragma once

#include "kernels/common/types.hpp"
#include "variants/variant.hpp"

// The harness's types in the kernel library's terms.
namespace lb::cuda {

inline cudaStream_t stream_of(const PlanContext& context) {
  return static_cast<cudaStream_t>(context.device().stream());
}

inline kernels::Scalar scalar_of(Dtype dtype) {
  using kernels::Scalar;
  constexpr Scalar kByDtype[] = {Scalar::f32, Scalar::tf32, Scalar::f16, Scalar::bf16, Scalar::e4m3};
  return kByDtype[static_cast<int>(dtype)];
}

inline kernels::Window window_of(const Window& window) {
  const auto axes = [](const Axes& values) { return int3{values[0], values[1], values[2]}; };
  return {axes(window.kernel), axes(window.stride), axes(window.padding), axes(window.dilation)};
}

}  // namespace lb::cuda
