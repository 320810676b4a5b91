#include "core/layer_json.hpp"

#include <sstream>

#include "core/fields_json.hpp"

namespace lb {
namespace {

Json axes_json(const Axes& axes) {
  return axes[0] == axes[1] && axes[1] == axes[2] ? Json(axes[0]) : Json(axes_text(axes));
}

std::optional<Axes> stored_axes(const Json& object, const char* key) {
  const auto member = object.find(key);
  if (member == object.end() || member->is_null()) return std::nullopt;
  if (member->is_number_integer()) return Axes{member->get<int>(), member->get<int>(), member->get<int>()};
  Axes axes{};
  std::istringstream typed(member->is_string() ? member->get<std::string>() : "");
  char first = 0;
  char second = 0;
  typed >> axes[0] >> first >> axes[1] >> second >> axes[2];
  if (typed.fail() || !typed.eof() || first != 'x' || second != 'x') {
    throw InputError(text(R"({}: expected a whole number or text like "3x3x1")", key));
  }
  return axes;
}

}  // namespace

void to_json(Json& json, const Layer& layer) {
  const Layer usual;
  json["op"] = name_of(layer.op);
  json["pass"] = name_of(layer.pass);
  json["dtype"] = name_of(layer.dtype);
  json["channels_in"] = layer.channels_in;
  json["channels_out"] = layer.channels_out;
  if (layer.has_kernel_map()) {
    json["kernel"] = axes_json(layer.window.kernel);
    json["stride"] = axes_json(layer.window.stride);
    json["padding"] = axes_json(layer.window.padding);
    json["dilation"] = axes_json(layer.window.dilation);
    if (layer.window.extent) json["extent"] = axes_json(*layer.window.extent);
    json["support"] = name_of(layer.support);
  }
  if (layer.groups != usual.groups) json["groups"] = layer.groups;
  if (layer.bias) json["bias"] = true;
  if (layer.normalized) json["normalized"] = true;
  if (layer.relu) json["activation"] = name_of(activation_of(layer));
  if (layer.weights != usual.weights) {
    json["weights"] = name_of(layer.weights);
    json["weight_group"] = layer.weight_group;
  }
  if (layer.op == Op::voxelize) json["reduce"] = name_of(layer.reduce);
  if (layer.op == Op::devoxelize) json["interpolation"] = name_of(layer.interpolation);
  if (layer.op == Op::map) json["layout"] = name_of(layer.layout);
}

void from_json(const Json& json, Layer& layer) {
  layer = bare_layer();
  read_optional(json, "op", layer.op);
  read_optional(json, "pass", layer.pass);
  read_optional(json, "dtype", layer.dtype);
  read_optional(json, "channels_in", layer.channels_in);
  read_optional(json, "channels_out", layer.channels_out);
  Window& window = layer.window;
  window.kernel = stored_axes(json, "kernel").value_or(window.kernel);
  window.stride = stored_axes(json, "stride").value_or(window.stride);
  window.padding = stored_axes(json, "padding").value_or(window.padding);
  window.dilation = stored_axes(json, "dilation").value_or(window.dilation);
  window.extent = stored_axes(json, "extent");
  read_optional(json, "support", layer.support);
  read_optional(json, "groups", layer.groups);
  read_optional(json, "bias", layer.bias);
  read_optional(json, "normalized", layer.normalized);
  Activation activation = Activation::none;
  read_optional(json, "activation", activation);
  layer.relu = activation == Activation::relu;
  read_optional(json, "weights", layer.weights);
  read_optional(json, "weight_group", layer.weight_group);
  read_optional(json, "reduce", layer.reduce);
  read_optional(json, "interpolation", layer.interpolation);
  read_optional(json, "layout", layer.layout);
}

}  // namespace lb
