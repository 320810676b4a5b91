#pragma once

#include "kernels/conv/epilogue.hpp"

// Convolution by fp32 multiply-adds over a neighbour table: any shape, any precision, deterministic.
namespace latticebench::kernels {

// Row-major values of a precision that is known only at run time.
struct TypedRows {
  const void* values = nullptr;
  Dtype dtype = Dtype::fp32;
};

// Plain weights are read as fp32 with rows padded to 16 bytes, and for dgrad with each group transposed.
size_t direct_weights_bytes(const Weights& weights, bool transposed);
void pack_direct_weights(Dtype dtype, const Weights& weights, bool transposed, float* packed,
                         cudaStream_t stream);
// Describes what pack_direct_weights wrote.
Weights direct_weights(const Weights& weights, bool transposed, const float* packed);

// dgrad is the same on the reversed table, with the gradient as input and transposed weights.
struct DirectConv {
  Table table;
  TypedRows input;
  Weights weights;  // from direct_weights, or quantised
  Epilogue epilogue;
  void* output = nullptr;
  Dtype dtype = Dtype::fp32;  // the output and the bias are stored as its results
};

// `tile` is the output channels of a block: 32 or 64.
void direct_conv(const DirectConv& conv, int tile, cudaStream_t stream);

struct DirectWgrad {
  Table gather;
  TypedRows features;
  TypedRows gradient;
  Weights shape;
  float* grad_weights = nullptr;
};

// `tile` is the side of a block's square of one tap's weights: 32 or 64.
size_t direct_wgrad_workspace(const Weights& shape, int rows, int tile);
void direct_wgrad(const DirectWgrad& wgrad, int tile, void* workspace, cudaStream_t stream);

// A normalised layer's output y = sum * factor depends on the weights through the factor too.
// All three arrays are fp32 [rows, out].
struct NormGradient {
  Table gather;
  const float* factors = nullptr;
  const float* scaled_gradient = nullptr;  // the masked gradient times the factors
  const float* normalised = nullptr;       // y, before bias and ReLU
};

// Adds that dependence's term to grad_weights. `weights` are plain and unpacked.
size_t norm_gradient_workspace(const Weights& shape, int rows);
void add_norm_gradient(Dtype dtype, const NormGradient& norm, const Weights& weights, float* grad_weights,
                       void* workspace, cudaStream_t stream);

}  // namespace latticebench::kernels
