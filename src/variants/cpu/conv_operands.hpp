#pragma once

#include "variants/cpu/maps.hpp"
#include "variants/cpu/regions.hpp"
#include "variants/variant.hpp"

// The element-wise steps around a convolution's products.
namespace lb::cpu {

// Calls action(index, tap, input channel, output channel) for each weight.
template <class Action>
void for_each_weight(const Layer& layer, const Action& action) {
  const int64_t group_in = layer.channels_in / layer.groups;
  const int64_t group_out = layer.channels_out / layer.groups;
  for_each_item(layer.window.taps(), layer.channels_in * group_out, [&](int64_t tap) {
    for (int64_t in = 0; in < layer.channels_in; ++in) {
      for (int64_t n = 0; n < group_out; ++n) {
        action((tap * layer.channels_in + in) * group_out + n, tap, in, in / group_in * group_out + n);
      }
    }
  });
}

// The weights as fp32, dequantised if need be.
std::vector<float> plain_weights(const Layer& layer, const Buffers& buffers);

// A normalised layer's 1 / sqrt(D + 1e-8), for each output row and channel.
class NormFactors {
 public:
  NormFactors(PlanContext& context, PlanTraits& traits);

  void pack(const float* weights, const Buffers& buffers) const;
  const float* compute(const Buffers& buffers) const;

 private:
  Layer layer_;
  Table table_;
  Region<float> squares_, factors_;
};

// The output's gradient as fp32, masked where ReLU was off.
class MaskedGradient {
 public:
  MaskedGradient(const Problem& problem, PlanTraits& traits);

  // Also writes the bias gradient, if the pass has one. Then multiplies by `factors`, if there are any.
  const float* compute(const Buffers& buffers, const float* factors) const;

 private:
  void sum_columns(const float* gradient, const Buffers& buffers) const;

  Layer layer_;
  int64_t rows_;
  bool is_as_given_;
  Region<float> values_, partial_sums_;
};

}  // namespace lb::cpu
