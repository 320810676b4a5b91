#include "kernels/conv/pairs/operands.hpp"

#include "kernels/conv/epilogue.cuh"
#include "kernels/conv/implicit/gemm.hpp"

namespace latticebench::kernels {
namespace {

template <class T>
__global__ void lay_out_weights_kernel(Weights weights, bool transposed, WeightLayout layout, bool to_tf32,
                                       T* laid_out) {
  const auto item = static_cast<int>(thread_item());
  if (item >= layout.per_tap()) return;
  const int tap = blockIdx.y;
  const int column = item / layout.run % layout.width;
  const int level = item / layout.run / layout.width * layout.run + item % layout.run;
  const int in = transposed ? column : level;
  const int out = transposed ? level : column;
  const bool exists = in < weights.channels_in && out < weights.channels_out;
  const float weight = exists ? weight_at<T>(weights, tap, 0, in, out) : 0;
  laid_out[tap * layout.per_tap() + item] = from_float<T>(to_tf32 ? from_float<Tf32>(weight).value : weight);
}

}  // namespace

void align_rows(Dtype dtype, const void* values, int rows, int channels, void* aligned, cudaStream_t stream) {
  pad_rows(values, rows, channels * size_of(dtype), aligned, stream);
}

void lay_out_weights(Dtype dtype, const Weights& weights, bool transposed, const WeightLayout& layout,
                     void* laid_out, cudaStream_t stream) {
  Grid grid = grid_for(layout.per_tap());
  grid.blocks.y = weights.taps;
  with_trainable_storage(dtype, [&](auto type) {
    using T = decltype(type);
    launch(lay_out_weights_kernel<T>, grid, stream, weights, transposed, layout, dtype == Dtype::tf32,
           static_cast<T*>(laid_out));
  });
}

}  // namespace latticebench::kernels
