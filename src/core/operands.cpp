#include "core/operands.hpp"

namespace lb {
namespace {

Shape weight_shape(const Layer& layer) {
  const int taps = layer.window.taps();
  if (layer.groups == 1) return {taps, layer.channels_in, layer.channels_out};
  return {taps, layer.groups, layer.channels_in / layer.groups, layer.channels_out / layer.groups};
}

void add_weights(const Layer& layer, std::vector<OperandSpec>& operands) {
  if (layer.weights == Quantisation::none) {
    operands.push_back({Role::weights, input_element(layer.dtype), weight_shape(layer)});
    return;
  }
  const int scale_groups = (layer.channels_in + layer.weight_group - 1) / layer.weight_group;
  const Shape scale_shape{layer.window.taps(), scale_groups, layer.channels_out};
  operands.push_back({Role::weights, Element::i8, weight_shape(layer)});
  operands.push_back({Role::scales, Element::f32, scale_shape});
  operands.push_back({Role::offsets, Element::f32, scale_shape});
}

std::vector<OperandSpec> map_outputs(const Problem& problem) {
  const Layer& layer = problem.layer;
  const int taps = layer.window.taps();
  std::vector<OperandSpec> outputs;
  if (layer.generates_rows()) outputs.push_back({Role::output_coords, Element::i32, {problem.rows_out(), 4}});
  if (layer.layout == MapLayout::pairs) {
    outputs.push_back({Role::pair_starts, Element::i32, {taps + 1}});
    outputs.push_back({Role::pairs, Element::i32, {problem.edges, 2}});
  } else {
    const int64_t rows = layer.layout == MapLayout::table ? problem.rows_out() : problem.rows_in();
    outputs.push_back({Role::table, Element::i32, {taps, rows}});
  }
  return outputs;
}

}  // namespace

std::vector<OperandSpec> inputs_of(const Problem& problem) {
  const Layer& layer = problem.layer;
  if (layer.op == Op::map) return {};
  const Element stored = input_element(layer.dtype);
  const Element result = output_element(layer.dtype);
  const Shape output_shape{problem.rows_out(), layer.channels_out};

  std::vector<OperandSpec> inputs;
  if (layer.pass != Pass::dgrad || layer.takes_maxima()) {
    inputs.push_back({Role::features, stored, {problem.rows_in(), layer.channels_in}});
  }
  if (layer.is_conv() && (layer.pass != Pass::wgrad || layer.normalises())) add_weights(layer, inputs);
  if (layer.is_backward()) {
    inputs.push_back({Role::grad_output, stored, output_shape});
    if (layer.takes_maxima() || layer.relu) {
      inputs.push_back({Role::saved_output, result, output_shape});
    }
  } else if (layer.bias) {
    inputs.push_back({Role::bias, result, {layer.channels_out}});
  }
  return inputs;
}

std::vector<OperandSpec> outputs_of(const Problem& problem) {
  const Layer& layer = problem.layer;
  const Element result = output_element(layer.dtype);
  if (layer.op == Op::map) return map_outputs(problem);
  if (layer.pass == Pass::dgrad)
    return {{Role::grad_features, result, {problem.rows_in(), layer.channels_in}}};
  if (layer.pass != Pass::wgrad) return {{Role::output, result, {problem.rows_out(), layer.channels_out}}};
  std::vector<OperandSpec> outputs{{Role::grad_weights, Element::f32, weight_shape(layer)}};
  if (layer.bias) outputs.push_back({Role::grad_bias, Element::f32, {layer.channels_out}});
  return outputs;
}

}  // namespace lb
