#pragma once

#include <cmath>
#include <latticebench/parameters.hpp>

#include "kernels/common/types.hpp"

namespace latticebench::kernels {

// Where a weight lies on each side. A term is a tap and an input channel of the output channel's group.
struct WeightPlaces {
  int channels = 0;
  int terms = 0;
  int group_in = 1;
  int group_out = 1;
  WeightOrder order = WeightOrder::out_taps_in;

  constexpr int64_t in_framework(int channel, int term) const {
    return order == WeightOrder::out_taps_in ? int64_t{channel} * terms + term
                                             : int64_t{term} * channels + channel;
  }
  constexpr int64_t in_library(int channel, int term) const {
    if (group_out == channels) return int64_t{term} * channels + channel;
    const int64_t group = int64_t{term / group_in} * (channels / group_out) + channel / group_out;
    return (group * group_in + term % group_in) * group_out + channel % group_out;
  }
};

// One copy of the weights, or of their gradient, and of what goes with them. A null target is left out.
struct Transfer {
  WeightPlaces places;
  bool exports = false;
  Parameter source;
  void* target = nullptr;
  Element element = Element::f32;  // of the target and its bias
  Parameter bias{};
  void* target_bias = nullptr;
  BatchNorm norm{};
  float* scale = nullptr;
  float* shift = nullptr;
};

// Where read(parameter, index) gives a float, and write(values, element, index, float) stores one.
template <class Read, class Write>
constexpr void transfer_channel(const Transfer& transfer, int channel, Read read, Write write) {
  if (transfer.target_bias != nullptr)
    write(transfer.target_bias, transfer.element, channel, read(transfer.bias, channel));
  if (transfer.scale == nullptr) return;
  const BatchNorm& norm = transfer.norm;
  const float gain = norm.gain.values != nullptr ? read(norm.gain, channel) : 1;
  const float offset = norm.offset.values != nullptr ? read(norm.offset, channel) : 0;
  const float scale = gain / sqrtf(read(norm.variance, channel) + norm.epsilon);
  transfer.scale[channel] = scale;
  transfer.shift[channel] = offset - read(norm.mean, channel) * scale;
}

// Both throw std::invalid_argument. The import goes to the arrays that the layer's pass has.
void require_norm(const BatchNorm& norm);
Transfer import_of(const Layer& layer, const Parameters& parameters, const Arrays& arrays);

void run_transfer(const Transfer& transfer, DeviceKind device, Stream stream);
void transfer_on_gpu(const Transfer& transfer, cudaStream_t stream);
void transfer_on_cpu(const Transfer& transfer);

}  // namespace latticebench::kernels
