#pragma once

#include "kernels/conv/epilogue.hpp"
#include "kernels/map/parts.hpp"

// What every GPU convolution does before and after its products. Each function takes its memory in every
// step, and launches in the steps that need it.
namespace latticebench::kernels {

// As the caller gives them: int4 values take a byte each. With no arrays it is the shape alone.
Weights weights_of(const Layer& layer, const Arrays& arrays = {});

// A normalised layer's factors, [output rows, channels]; otherwise null.
const float* find_factors(Call& call);

// Empty in dgrad, whose factors go into the gradient.
Epilogue epilogue_of(const Call& call, const float* factors);

OutputGradient output_gradient_of(const Call& call);

// Whether the gradient of the bare sums differs from the output's.
inline bool changes_gradient(const Layer& layer) {
  return layer.is_backward() && (layer.relu || layer.normalises());
}

// What the products read: the features or, going backward, the gradient of the bare sums, rounded to `dtype`.
// That is the layer's own, or fp32; an unchanged gradient stays as it is.
const void* find_source(Call& call, const float* factors, Dtype dtype);

// For wgrad, where the layer has a bias.
void find_bias_gradient(Call& call);

}  // namespace latticebench::kernels
