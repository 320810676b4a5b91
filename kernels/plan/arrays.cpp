#include <algorithm>
#include <latticebench/arrays.hpp>

#include "kernels/common/arena.hpp"

namespace latticebench {
namespace {

constexpr std::array<Array Arrays::*, kRoleCount> kArrayOfRole{
    &Arrays::features,      &Arrays::weights,     &Arrays::bias,          &Arrays::scales,
    &Arrays::offsets,       &Arrays::grad_output, &Arrays::saved_output,  &Arrays::channel_scale,
    &Arrays::channel_shift, &Arrays::residual,    &Arrays::output,        &Arrays::grad_features,
    &Arrays::grad_weights,  &Arrays::grad_bias,   &Arrays::output_coords, &Arrays::table,
    &Arrays::pair_starts,   &Arrays::pairs};

std::optional<ArrayShape> shape_if(bool is_used, Element element, std::initializer_list<int64_t> sizes) {
  if (!is_used) return std::nullopt;
  ArrayShape shape{element, static_cast<int>(sizes.size())};
  std::ranges::copy(sizes, shape.sizes.begin());
  return shape;
}

std::optional<ArrayShape> weights_if(bool is_used, Element element, const Layer& layer) {
  const int taps = layer.window.taps(), groups = layer.groups;
  if (groups == 1) return shape_if(is_used, element, {taps, layer.channels_in, layer.channels_out});
  return shape_if(is_used, element, {taps, groups, layer.channels_in / groups, layer.channels_out / groups});
}

std::optional<ArrayShape> map_shape(Role role, const Layer& layer, int64_t rows_in, int64_t rows_out,
                                    int64_t edges) {
  const int taps = layer.window.taps();
  const bool lists_pairs = layer.layout == MapLayout::pairs;
  if (role == Role::output_coords) return shape_if(layer.generates_rows(), Element::i32, {rows_out, 4});
  if (role == Role::pair_starts) return shape_if(lists_pairs, Element::i32, {taps + 1});
  if (role == Role::pairs) return shape_if(lists_pairs, Element::i32, {edges, 2});
  return shape_if(role == Role::table && !lists_pairs, Element::i32,
                  {taps, layer.layout == MapLayout::table ? rows_out : rows_in});
}

}  // namespace

Array& Arrays::operator[](Role role) { return this->*kArrayOfRole.at(static_cast<size_t>(role)); }
const Array& Arrays::operator[](Role role) const { return this->*kArrayOfRole.at(static_cast<size_t>(role)); }

std::optional<ArrayShape> shape_of(Role role, const Layer& layer, int64_t rows_in, int64_t rows_out,
                                   int64_t edges) {
  if (layer.op == Op::map) return map_shape(role, layer, rows_in, rows_out, edges);
  const Element stored = input_element(layer.dtype), result = output_element(layer.dtype);
  const int in = layer.channels_in, out = layer.channels_out;
  const bool backward = layer.is_backward(), quantised = layer.weights != Quantisation::none;
  switch (role) {
    case Role::features:
      return shape_if(layer.pass != Pass::dgrad || layer.takes_maxima(), stored, {rows_in, in});
    case Role::weights:
      return weights_if(layer.is_conv() && (layer.pass != Pass::wgrad || layer.normalises()),
                        quantised ? Element::i8 : stored, layer);
    case Role::scales:
    case Role::offsets:
      return shape_if(quantised, Element::f32, {layer.window.taps(), ceil_div(in, layer.weight_group), out});
    case Role::bias:
      return shape_if(layer.bias && !backward, result, {out});
    case Role::grad_output:
      return shape_if(backward, stored, {rows_out, out});
    case Role::saved_output:
      return shape_if(backward && (layer.takes_maxima() || layer.relu), result, {rows_out, out});
    case Role::channel_scale:
    case Role::channel_shift:
      return shape_if(layer.scale_shift, Element::f32, {out});
    case Role::residual:
      return shape_if(layer.residual, result, {rows_out, out});
    case Role::output:
      return shape_if(!backward, result, {rows_out, out});
    case Role::grad_features:
      return shape_if(layer.pass == Pass::dgrad, result, {rows_in, in});
    case Role::grad_weights:
      return weights_if(layer.pass == Pass::wgrad, Element::f32, layer);
    default:
      return shape_if(role == Role::grad_bias && layer.pass == Pass::wgrad && layer.bias, Element::f32,
                      {out});
  }
}

}  // namespace latticebench
