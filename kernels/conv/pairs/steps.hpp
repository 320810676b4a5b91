#pragma once

#include "kernels/conv/pairs/operands.hpp"
#include "kernels/conv/steps.hpp"

// What the dataflows over pair lists add to the steps of every convolution.
namespace latticebench::kernels {

// Why no such dataflow can run the task with kernels built for `architecture`; null if they can.
const char* pair_flow_obstacle(const Task& task, int architecture);

inline size_t aligned_row_bytes(Dtype dtype, int channels) {
  return static_cast<size_t>(aligned_pitch(dtype, channels)) * size_of(dtype);
}

// Forward and dgrad. Rows have aligned_pitch, and are copied only if they need it.
struct PairOperands {
  DirectedPairs pairs;
  const char* weights;
  const void* source;
  Epilogue epilogue;
};
PairOperands pair_operands(Call& call, const WeightLayout& layout);

// The same for wgrad.
struct GradientOperands {
  const void* features;
  const void* gradient;
};
GradientOperands gradient_operands(Call& call);

}  // namespace latticebench::kernels
