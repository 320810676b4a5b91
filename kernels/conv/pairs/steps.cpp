#include "kernels/conv/pairs/steps.hpp"

namespace latticebench::kernels {
namespace {

const void* aligned_rows(Call& call, const void* values, int rows, int channels) {
  const Dtype dtype = call.layer.dtype;
  if (aligned_pitch(dtype, channels) == channels) return values;
  char* copy = call.workspace.take<char>(rows * aligned_row_bytes(dtype, channels));
  if (call.runs()) align_rows(dtype, values, rows, channels, copy, call.stream);
  return copy;
}

}  // namespace

const char* pair_flow_obstacle(const Task& task, int architecture) {
  const Layer& layer = task.layer;
  if (layer.groups != 1) return "has no grouped kernel";
  if (layer.pass == Pass::wgrad && layer.normalises()) return "has no weight gradient for normalised layers";
  if ((layer.dtype == Dtype::bf16 || layer.dtype == Dtype::tf32) && architecture < 80)
    return "needs sm_80 for bf16 and tf32";
  return pair_list_obstacle(task);
}

PairOperands pair_operands(Call& call, const WeightLayout& layout) {
  const Layer& layer = call.layer;
  const DirectedPairs pairs{pair_lists(call), layer.pass == Pass::dgrad};
  char* weights = call.packed.take<char>(pairs.lists.taps * layout.per_tap() * size_of(layer.dtype));
  if (call.packs())
    lay_out_weights(layer.dtype, weights_of(layer, call.arrays), pairs.reversed, layout, weights,
                    call.stream);
  const float* factors = find_factors(call);
  const void* source = find_source(call, factors, layer.dtype);
  return {pairs, weights, aligned_rows(call, source, call.task.source_rows(), call.task.source_channels()),
          epilogue_of(call, factors)};
}

GradientOperands gradient_operands(Call& call) {
  const Layer& layer = call.layer;
  return {
      aligned_rows(call, call.arrays.features.data, call.task.rows_in, layer.channels_in),
      aligned_rows(call, find_source(call, nullptr, layer.dtype), call.task.rows_out, layer.channels_out)};
}

}  // namespace latticebench::kernels
