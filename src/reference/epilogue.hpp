#pragma once

#include "reference/answer.hpp"

// The steps of a forward convolution after its sums and their norm.
namespace lb::reference {

// The bias, the scale and shift, the residual and ReLU, as far as the layer has them.
void add_epilogue(const Layer& layer, const Operands& inputs, Expected& output);

void add_residual(const Tensor& residual, Expected& output);

}  // namespace lb::reference
