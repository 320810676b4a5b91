#include "sweep/case_id.hpp"

#include <cctype>

#include "core/text.hpp"
#include "sweep/layer_keys.hpp"

namespace lb {
namespace {

std::string channel_label(const Layer& layer) {
  std::string label = text("c{}", layer.channels_in);
  if (layer.channels_out != layer.channels_in) label += text("to{}", layer.channels_out);
  if (layer.groups > 1) label += layer.is_depthwise() ? "-depthwise" : text("-g{}", layer.groups);
  if (layer.weights != Quantisation::none)
    label += text("-{}g{}", name_of(layer.weights), layer.weight_group);
  if (layer.normalized) label += "-normalized";
  if (layer.bias) label += "-bias";
  if (layer.scale_shift) label += "-scale_shift";
  if (layer.residual) label += "-residual";
  if (layer.relu) label += "-" + name_of(activation_of(layer));
  return label;
}

}  // namespace

std::string id_part(const std::string& name) {
  std::string part;
  for (const unsigned char letter : name) {
    const bool is_safe = std::isalnum(letter) != 0 || letter == '_' || letter >= 0x80 ||
                         (!part.empty() && (letter == '-' || letter == '.'));
    part += is_safe ? std::string(1, static_cast<char>(letter)) : text("%{:02X}", letter);
  }
  return part;
}

std::string geometry_label(const Layer& layer) {
  if (!layer.has_kernel_map()) return "";
  const Window& window = layer.window;
  std::string label = "k" + axes_text(window.kernel);
  if (window.stride != Axes{1, 1, 1}) label += "-s" + axes_text(window.stride);
  if (window.padding != default_padding(window.kernel, window.dilation)) {
    label += "-p" + axes_text(window.padding);
  }
  if (window.dilation != Axes{1, 1, 1}) label += "-d" + axes_text(window.dilation);
  if (window.extent) label += "-e" + axes_text(*window.extent);
  if (layer.support != default_support(layer)) label += "-" + name_of(layer.support);
  return label;
}

std::string layer_label(const Layer& layer) {
  if (layer.op == Op::map) return text("map/{}/{}", geometry_label(layer), name_of(layer.layout));
  std::string label = name_of(layer.op);
  if (layer.has_kernel_map()) label += "/" + geometry_label(layer);
  if (layer.op == Op::voxelize) label += "/" + name_of(layer.reduce);
  if (layer.op == Op::devoxelize) label += "/" + name_of(layer.interpolation);
  return text("{}/{}/{}/{}", label, channel_label(layer), name_of(layer.dtype), name_of(layer.pass));
}

std::string level_label(const Level& level) {
  std::string label = id_part(level.cloud);
  for (const Layer& step : level.steps) label += "/" + geometry_label(step);
  return label;
}

}  // namespace lb
