#pragma once

#include "kernels/conv/epilogue.hpp"
#include "variants/variant.hpp"

// A convolution's operands in the kernel library's terms.
namespace lb::cuda {

// As the harness gives them: int4 values take a byte each. With no buffers it is the shape alone.
inline kernels::Weights weights_of(const Layer& layer, const Buffers& buffers = {}) {
  const bool plain = layer.weights == Quantisation::none;
  return {buffers.get(Role::weights),
          layer.window.taps(),
          layer.channels_in,
          layer.channels_out,
          layer.groups,
          plain ? kernels::WeightFormat::plain : kernels::WeightFormat::int8,
          buffers.get<float>(Role::scales),
          buffers.get<float>(Role::offsets),
          layer.weight_group};
}

inline kernels::Epilogue epilogue_of(const Layer& layer, const Buffers& buffers, const float* factors) {
  return {factors, buffers.get(Role::bias), layer.relu};
}

inline kernels::OutputGradient output_gradient_of(const Problem& problem, const Buffers& buffers) {
  return {buffers.get(Role::grad_output), buffers.get(Role::saved_output),
          static_cast<int>(problem.rows_out()), problem.layer.channels_out};
}

}  // namespace lb::cuda
