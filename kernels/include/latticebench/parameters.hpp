#pragma once

#include <latticebench/arrays.hpp>

// A convolution's parameters as a framework holds them, for Conv::pack_parameters.
namespace latticebench {

// f32, f16 or bf16 values on the layer's device, with no more than their own alignment. Null if absent.
struct Parameter {
  const void* values = nullptr;
  Element element = Element::f32;
};

enum class WeightOrder {
  out_taps_in,  // [out, taps, in / groups], as in spconv
  taps_in_out,  // [taps, in / groups, out]: with one group, the library's own
};

// A batch norm: (x - mean) / sqrt(variance + epsilon) * gain + offset. The last two are
// optional.
struct BatchNorm {
  Parameter mean, variance, gain, offset;
  float epsilon = 0;
};

struct Parameters {
  Parameter weights;
  WeightOrder order = WeightOrder::out_taps_in;
  Parameter bias;
  BatchNorm norm;
};

// Copies wgrad's result into the framework's order. Both are fp32.
void export_weight_gradient(const Layer& layer, Array grad_weights, WeightOrder order, Array exported,
                            DeviceKind device, Stream stream);

}  // namespace latticebench
