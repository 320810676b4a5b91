#pragma once

#include <algorithm>
#include <cmath>
#include <latticebench/batch_norm.hpp>

#include "kernels/common/types.hpp"

// Each pass sums two terms over the rows of each channel, and then writes every element. The arithmetic is
// here, for both devices.
namespace latticebench::kernels {

struct NormCall {
  TrainingNorm task;
  bool is_backward = false;
  const void* features = nullptr;
  const void* grad_output = nullptr;
  void* result = nullptr;
  float* statistics = nullptr;
  float* partials = nullptr;  // [norm_parts, 2, channels]
  float* pivots = nullptr;    // [channels]
  float* sums = nullptr;      // [2, channels]
};

inline int norm_parts(int rows) { return std::min(ceil_div(rows, 128), 1024); }

// Squares are summed about the mean of this many rows, so that a large mean does not cancel the variance.
constexpr int kPivotRows = 8;
constexpr int pivot_row(int index, int rows) { return static_cast<int>(int64_t{rows} * index / kPivotRows); }

struct ChannelNorm {
  float mean = 0, inverse_deviation = 0, scale = 0, offset = 0;

  static constexpr ChannelNorm stored(const float* statistics, int channels, int channel) {
    const float* first = statistics + channel;
    return {first[0], first[channels], first[2 * channels], first[3 * channels]};
  }

  constexpr float standardised(float value) const { return (value - mean) * inverse_deviation; }
  constexpr float normalised(float value) const { return fmaf(value - mean, scale, offset); }
  // The comparisons let a NaN through.
  constexpr float output(float value, bool relu) const {
    return relu && normalised(value) < 0 ? 0 : normalised(value);
  }
  constexpr float passed(float gradient, float value, bool relu) const {
    return relu && normalised(value) <= 0 ? 0 : gradient;
  }
  // From the means, over the rows, of the passed gradient and of that times the standardised value.
  constexpr float gradient_of(float value, float passed_gradient, float first_mean, float second_mean) const {
    return scale * (passed_gradient - first_mean - standardised(value) * second_mean);
  }
};

// From the forward pass's sums. If it `records`, also stores it and updates the running statistics.
template <class Read, class Write>
constexpr ChannelNorm measure_channel(const NormCall& call, int channel, bool records, Read read,
                                      Write write) {
  const TrainingNorm& task = call.task;
  const BatchNorm& norm = task.norm;
  const auto rows = static_cast<float>(task.rows);
  const float drift = call.sums[channel] / rows,
              spread = call.sums[task.channels + channel] / rows - drift * drift;
  const float variance = spread < 0 ? 0 : spread, inverse_deviation = 1 / sqrtf(variance + norm.epsilon);
  const ChannelNorm found{call.pivots[channel] + drift, inverse_deviation,
                          inverse_deviation * (norm.gain.values != nullptr ? read(norm.gain, channel) : 1),
                          norm.offset.values != nullptr ? read(norm.offset, channel) : 0};
  if (!records) return found;
  float* stored = call.statistics + channel;
  for (const float value : {found.mean, found.inverse_deviation, found.scale, found.offset}) {
    *stored = value;
    stored += task.channels;
  }
  const auto move = [&](const Parameter& running, float towards) {
    write(const_cast<void*>(running.values), running.element, channel,
          (1 - task.momentum) * read(running, channel) + task.momentum * towards);
  };
  move(norm.mean, found.mean);
  move(norm.variance, variance * rows / (rows - 1));
  if (channel == 0 && task.batches != nullptr) ++*task.batches;
  return found;
}

void norm_on_gpu(const NormCall& call, cudaStream_t stream);
void norm_on_cpu(const NormCall& call);

}  // namespace latticebench::kernels
