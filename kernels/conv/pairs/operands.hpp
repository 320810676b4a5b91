#pragma once

#include "kernels/conv/epilogue.hpp"

// What the dataflows over pair lists read. They move 16 bytes at a time, so odd widths are padded first.
namespace latticebench::kernels {

// Pair lists read from inputs to outputs or, for the features' gradient, the other way.
struct DirectedPairs {
  PairLists lists;
  bool reversed = false;

  __host__ __device__ int source_of(int2 pair) const { return reversed ? pair.y : pair.x; }
  __host__ __device__ int target_of(int2 pair) const { return reversed ? pair.x : pair.y; }
};

// The length of a row that is padded to a multiple of 16 bytes.
constexpr int aligned_pitch(Dtype dtype, int channels) { return round_up(channels, 16 / size_of(dtype)); }

// Copies rows to aligned_pitch, padding them with zeros. Not for e4m3.
void align_rows(Dtype dtype, const void* values, int rows, int channels, void* aligned, cudaStream_t stream);

// [taps, depth / run, width, run], padded with zeros; depth runs over the channels that are summed.
struct WeightLayout {
  int depth = 0;
  int width = 0;
  int run = 1;

  __host__ __device__ int64_t per_tap() const { return int64_t{depth} * width; }
};

// Ungrouped weights of any format, rounded to the dtype. Transposed, the output channels are the depth.
void lay_out_weights(Dtype dtype, const Weights& weights, bool transposed, const WeightLayout& layout,
                     void* laid_out, cudaStream_t stream);

}  // namespace latticebench::kernels
