#pragma once

#include <vector>

#include "kernels/cpu/threads.hpp"
#include "kernels/map/parts.hpp"

// The element-wise steps around a convolution's products.
namespace latticebench::kernels::cpu {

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

// In the units of workers_for(): a vector does several multiply-adds at once.
inline double product_work(const Task& task) {
  return static_cast<double>(task.edges) * task.layer.channels_in * task.layer.channels_out /
         task.layer.groups / 4;
}

// The weights as fp32, dequantised if need be.
std::vector<float> plain_weights(const Call& call);

// A normalised layer's 1 / sqrt(D + 1e-8), for each output row and channel; otherwise null.
const float* find_factors(Call& call);

// The output's gradient as fp32, masked where ReLU was off and then multiplied by `factors`, if there are
// any. Also writes the bias gradient, if the pass has one.
const float* find_gradient(Call& call, const float* factors);

}  // namespace latticebench::kernels::cpu
