#pragma once

#include <latticebench/parameters.hpp>

// A batch norm over rows in training, with its ReLU. A framework's own takes the host longer to launch than
// the convolution before it. Both passes give the same bits on every run.
namespace latticebench {

struct TrainingNorm {
  DeviceKind device = kDefaultDevice;
  Dtype dtype = Dtype::fp16;  // of the features and their gradients; not fp8
  int rows = 0;               // at least 2
  int channels = 0;
  bool relu = false;
  // The forward pass moves this mean and variance towards the batch's, and adds 1 to `batches` unless it is
  // null.
  BatchNorm norm;
  float momentum = 0;
  int64_t* batches = nullptr;

  size_t workspace_bytes() const;

  // `statistics` is f32 [4, channels], for the backward pass.
  void forward(Array features, Array output, Array statistics, Array workspace, Stream stream) const;
  // Reads none of `norm`. `grad_parameters` is f32 [2, channels]: the offset's gradient, and the gain's.
  void backward(Array features, Array statistics, Array grad_output, Array grad_features,
                Array grad_parameters, Array workspace, Stream stream) const;
};

}  // namespace latticebench
