#include "kernels/conv/steps.hpp"

namespace latticebench::kernels {

Weights weights_of(const Layer& layer, const Arrays& arrays) {
  return {arrays.weights.data,
          layer.window.taps(),
          layer.channels_in,
          layer.channels_out,
          layer.groups,
          layer.weights == Quantisation::none ? WeightFormat::plain : WeightFormat::int8,
          arrays.scales.as<float>(),
          arrays.offsets.as<float>(),
          layer.weight_group};
}

const float* find_factors(Call& call) {
  const Layer& layer = call.layer;
  if (!layer.normalises()) return nullptr;
  const Table gather = neighbour_table(call, Direction::gather);
  auto* squares = call.packed.take<float>(static_cast<size_t>(gather.taps) * layer.channels_out);
  auto* factors = call.workspace.take<float>(static_cast<size_t>(gather.rows) * layer.channels_out);
  if (call.packs()) square_weights(layer.dtype, weights_of(layer, call.arrays), squares, call.stream);
  if (call.runs()) norm_factors(squares, gather, layer.channels_out, factors, call.stream);
  return factors;
}

Epilogue epilogue_of(const Call& call, const float* factors) {
  if (call.layer.is_backward()) return {};
  const Arrays& arrays = call.arrays;
  return {factors,
          arrays.bias.data,
          arrays.channel_scale.as<float>(),
          arrays.channel_shift.as<float>(),
          arrays.residual.data,
          call.layer.relu};
}

OutputGradient output_gradient_of(const Call& call) {
  return {call.arrays.grad_output.data, call.arrays.saved_output.data, call.task.rows_out,
          call.layer.channels_out};
}

const void* find_source(Call& call, const float* factors, Dtype dtype) {
  const Layer& layer = call.layer;
  const bool derives_operand =
      layer.weights != Quantisation::none || (layer.is_backward() && layer.normalises());
  if (derives_operand) call.traits.numerics.derived_operand = input_element(dtype);
  if (!changes_gradient(layer)) return call.source();
  const OutputGradient gradient = output_gradient_of(call);
  void* changed =
      call.workspace.take<char>(static_cast<size_t>(gradient.rows) * gradient.channels * size_of(dtype));
  if (!call.runs()) return changed;
  if (dtype == layer.dtype) {
    effective_gradient(dtype, gradient, factors, changed, call.stream);
  } else {
    effective_gradient_fp32(layer.dtype, gradient, factors, static_cast<float*>(changed), call.stream);
  }
  return changed;
}

void find_bias_gradient(Call& call) {
  if (!call.layer.bias) return;
  const OutputGradient gradient = output_gradient_of(call);
  char* partials = call.workspace.take<char>(bias_gradient_workspace(gradient.rows, gradient.channels));
  if (call.runs())
    bias_gradient(call.layer.dtype, gradient, call.arrays.grad_bias.as<float>(), partials, call.stream);
}

}  // namespace latticebench::kernels
