#pragma once

#include <latticebench/maps.hpp>
#include <latticebench/parameters.hpp>

// What latticebench/spconv/native.py declares too, member for member.
namespace latticebench::layers {

// Functions of libtorch's stable C interface. Python finds them, so that nothing here links PyTorch.
struct Torch {
  int32_t (*empty_strided)(int64_t rank, const int64_t* sizes, const int64_t* strides, int32_t dtype,
                           int32_t device_type, int32_t device_index, void** tensor);
  int32_t (*data_of)(void* tensor, void** data);
  int32_t (*release)(void* tensor);
  int32_t byte_dtype;
  int32_t cpu_type;
  int32_t cuda_type;
};

struct Geometry {
  Support support;
  bool is_transposed;
  Axes kernel, stride, padding, dilation;

  Window window() const { return {kernel, stride, padding, dilation}; }
};

// The edges of a layer. A global pool's target is a count of batch items.
struct Link {
  Geometry geometry;
  Rows source, target;
};

// A strided or transposed layer, with the extent of its input and room for its output rows.
struct WantedRows {
  Geometry geometry;
  Axes extent;
  int capacity;
  int4* output;
};

class KeptWeights;

// A layer, but for its edges.
struct Operator {
  Op op;
  Dtype dtype;
  int channels_in, channels_out, groups;
  int launches;  // that share its map; see Sites
  bool relu;
  bool has_backward;  // which wants the forward pass's maps again
  Parameters parameters;
  // If the norm trains, its count of batches; otherwise null.
  int64_t* batches;
  float momentum;
  KeptWeights* kept;  // null unless the parameters never change
};

// What a norm in training keeps for its backward pass.
struct NormState {
  void* sums;  // the convolution's output
  float* statistics;
};

// A null gradient is not wanted.
struct Gradients {
  const void* features;
  const void* output;  // for maxima
  NormState norm;
  const void* grad_output;
  void* grad_features;
  float* grad_weights;  // in the order of the weights
  float* grad_bias;
  float* grad_norm;
};

// One convolution of a sequence. Values are numbered: first those that come from outside, then each step's.
struct Step {
  const Operator* op;
  int link;
  int source;
  int residual;     // or -1
  int last_reader;  // the last step that reads its output
};

// An array of features.
struct Value {
  void* data;  // of a step's output, null if no one outside wants it
  int64_t rows;
};

}  // namespace latticebench::layers
