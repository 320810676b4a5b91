#pragma once

#include "kernels/map/layouts.hpp"

// The element-wise steps before and after a convolution's products, shared by every dataflow.
// Arrays are row-major and 16-byte aligned. Everything here is deterministic.
namespace latticebench::kernels {

// int4 is two to a byte (pack_int4); 4-bit values that still take a byte each are read as int8.
enum class WeightFormat { plain, int8, int4 };

// [taps, groups, channels_in / groups, channels_out / groups].
struct Weights {
  const void* values = nullptr;
  int taps = 1;
  int channels_in = 1;
  int channels_out = 1;
  int groups = 1;
  WeightFormat format = WeightFormat::plain;
  // Quantised formats: w = scale * q + offset, both [taps, ceil(channels_in / scale_group), channels_out].
  const float* scales = nullptr;
  const float* offsets = nullptr;
  int scale_group = 32;

  __host__ __device__ int64_t count() const { return int64_t{taps} * (channels_in / groups) * channels_out; }
};

// output = relu((sum * factor + bias) * scale + shift + residual), each step optional.
struct Epilogue {
  const float* factors = nullptr;  // [rows, channels]
  const void* bias = nullptr;      // [channels], stored like the output
  const float* scale = nullptr;    // [channels]
  const float* shift = nullptr;    // given with the scale
  const void* residual = nullptr;  // shaped and stored like the output
  bool relu = false;

  __host__ __device__ bool is_empty() const {
    return factors == nullptr && bias == nullptr && scale == nullptr && residual == nullptr && !relu;
  }
};

// The gradient of a layer's output, which counts only where saved_output, if given, is above zero.
struct OutputGradient {
  const void* values = nullptr;
  const void* saved_output = nullptr;
  int rows = 0;
  int channels = 0;
};

// result = the masked gradient times `factors` (may be null), rounded to the dtype, tf32 included.
void effective_gradient(Dtype dtype, const OutputGradient& gradient, const float* factors, void* result,
                        cudaStream_t stream);
void effective_gradient_fp32(Dtype dtype, const OutputGradient& gradient, const float* factors, float* result,
                             cudaStream_t stream);

// The column sums of the masked gradient.
size_t bias_gradient_workspace(int rows, int channels);
void bias_gradient(Dtype dtype, const OutputGradient& gradient, float* grad_bias, void* workspace,
                   cudaStream_t stream);

// sums[i] = the sum of partials[part * count + i] over the parts; zero if there are none.
void sum_partials(const float* partials, int parts, int64_t count, float* sums, cudaStream_t stream);

// squares[tap, out] = the sum of the squared weights over the input channels. Once per weights.
void square_weights(Dtype dtype, const Weights& weights, float* squares, cudaStream_t stream);

// factors[row, out] = 1 / sqrt(D + 1e-8) over the gather table. A row with no edge gets 0 in place of 1e4:
// no result depends on it, and its scaled gradient cannot overflow half precision.
void norm_factors(const float* squares, const Table& gather, int channels, float* factors,
                  cudaStream_t stream);

// Rounds fp32 sums to the dtype's result type. An fp32 output may be the sums themselves.
void finish_output(Dtype dtype, const float* sums, const Epilogue& epilogue, void* output, int rows,
                   int channels, cudaStream_t stream);

// Quantised weights as plain ones of the same shape, rounded to the dtype, tf32 included.
void dequantise_weights(Dtype dtype, const Weights& weights, void* plain, cudaStream_t stream);

// Values in [-8, 7], a byte each, to (count + 1) / 2 bytes with the even value in the low half.
void pack_int4(const int8_t* values, int64_t count, uint8_t* packed, cudaStream_t stream);

}  // namespace latticebench::kernels
