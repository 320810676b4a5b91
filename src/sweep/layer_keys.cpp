#include "sweep/layer_keys.hpp"

#include <algorithm>
#include <limits>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

template <Axes Window::*Field, int Low, int High>
LayerSetter axes_setter(const JsonNode& value) {
  return [axes = value.axes(Low, High)](LayerDraft& draft) {
    draft.layer.window.*Field = axes;
    draft.has_padding |= Field == &Window::padding;
  };
}

LayerSetter extent_setter(const JsonNode& value) {
  return [axes = value.axes(1, std::numeric_limits<int>::max())](LayerDraft& draft) {
    draft.layer.window.extent = axes;
  };
}

template <class Enum, Enum Layer::*Field>
LayerSetter enum_setter(const JsonNode& value) {
  return [chosen = value.named<Enum>("value")](LayerDraft& draft) { draft.layer.*Field = chosen; };
}

template <bool Layer::*Field>
LayerSetter flag_setter(const JsonNode& value) {
  return [on = value.boolean()](LayerDraft& draft) { draft.layer.*Field = on; };
}

LayerSetter activation_setter(const JsonNode& value) {
  return [relu = value.named<Activation>("value") == Activation::relu](LayerDraft& draft) {
    draft.layer.relu = relu;
  };
}

LayerSetter support_setter(const JsonNode& value) {
  return [support = value.named<Support>("support")](LayerDraft& draft) {
    draft.layer.support = support;
    draft.has_support = true;
  };
}

LayerSetter channels_setter(const JsonNode& value) {
  const std::vector<int> widths = value.is_string()
                                      ? separated_numbers(value.string(), "->", 1, limits::kChannels)
                                      : std::vector{static_cast<int>(value.integer(1, limits::kChannels))};
  if (widths.empty() || widths.size() > 2) {
    value.fail(text(R"(expected a number or "in->out", from 1 to the limit of {}; found {})",
                    limits::kChannels, quoted_word(value.string())));
  }
  return [in = widths.front(), out = widths.back()](LayerDraft& draft) {
    draft.layer.channels_in = in;
    draft.layer.channels_out = out;
  };
}

LayerSetter groups_setter(const JsonNode& value) {
  if (value.is_string()) {
    value.one_of("value", {"depthwise"});
    return [](LayerDraft& draft) {
      draft.depthwise = true;
      draft.layer.groups = 0;
    };
  }
  return [groups = static_cast<int>(value.integer(1, limits::kChannels))](LayerDraft& draft) {
    draft.layer.groups = groups;
  };
}

LayerSetter weight_group_setter(const JsonNode& value) {
  const auto group = static_cast<int>(value.integer(1, limits::kChannels));
  if (group != 32 && group != 64 && group != 128) value.fail(text("expected 32, 64 or 128, found {}", group));
  return [group](LayerDraft& draft) { draft.layer.weight_group = group; };
}

bool any_layer(const Layer& /*layer*/) { return true; }
bool has_map(const Layer& layer) { return layer.has_kernel_map(); }
bool has_free_kernel(const Layer& layer) {
  return layer.has_kernel_map() && layer.op != Op::trilinear_upsample;
}
bool has_features(const Layer& layer) { return layer.op != Op::map; }
bool has_weights(const Layer& layer) { return layer.is_conv(); }
bool is_quantised(const Layer& layer) { return layer.weights != Quantisation::none; }
template <Op Wanted>
bool has_op(const Layer& layer) {
  return layer.op == Wanted;
}

void settle_geometry(LayerDraft& draft) {
  Window& window = draft.layer.window;
  if (draft.layer.op == Op::trilinear_upsample) {
    for (int axis = 0; axis < 3; ++axis) {
      window.kernel[axis] = 2 * window.stride[axis] - 1;
      window.padding[axis] = window.stride[axis] - 1;
    }
  } else if (!draft.has_padding) {
    window.padding = default_padding(window.kernel, window.dilation);
  }
  if (!draft.has_support)
    draft.layer.support = draft.has_target ? Support::target : default_support(draft.layer);
}

}  // namespace

const std::vector<LayerKey>& layer_keys() {
  constexpr const char* kMapped = "convolutions, local pools and map";
  constexpr const char* kFree = "convolutions, map, and local pools other than trilinear_upsample";
  constexpr const char* kConv = "convolutions";
  static const std::vector<LayerKey> keys{
      {"op", enum_setter<Op, &Layer::op>, any_layer, nullptr},
      {"kernel", axes_setter<&Window::kernel, 1, latticebench::kMostTaps>, has_free_kernel, kFree},
      {"stride", axes_setter<&Window::stride, 1, latticebench::kLongestStep>, has_map, kMapped},
      {"padding", axes_setter<&Window::padding, 0, latticebench::kLongestStep>, has_free_kernel, kFree},
      {"dilation", axes_setter<&Window::dilation, 1, latticebench::kLongestStep>, has_free_kernel, kFree},
      {"extent", extent_setter, has_map, kMapped},
      {"support", support_setter, has_map, kMapped},
      {"layout", enum_setter<MapLayout, &Layer::layout>, has_op<Op::map>, "map"},
      {"reduce", enum_setter<Reduce, &Layer::reduce>, has_op<Op::voxelize>, "voxelize"},
      {"interpolation", enum_setter<Interpolation, &Layer::interpolation>, has_op<Op::devoxelize>,
       "devoxelize"},
      {"channels", channels_setter, has_features, nullptr},
      {"groups", groups_setter, has_weights, kConv},
      {"bias", flag_setter<&Layer::bias>, has_weights, kConv},
      {"normalized", flag_setter<&Layer::normalized>, has_weights, kConv},
      {"scale_shift", flag_setter<&Layer::scale_shift>, has_weights, kConv},
      {"residual", flag_setter<&Layer::residual>, has_weights, kConv},
      {"activation", activation_setter, has_weights, kConv},
      {"weights", enum_setter<Quantisation, &Layer::weights>, has_weights, kConv},
      {"weight_group", weight_group_setter, is_quantised, "int8 and int4 weights"},
      {"dtype", enum_setter<Dtype, &Layer::dtype>, has_features, nullptr},
      {"pass", enum_setter<Pass, &Layer::pass>, any_layer, nullptr},
  };
  return keys;
}

std::vector<std::string> layer_key_names(std::vector<std::string> others) {
  for (const LayerKey& key : layer_keys()) others.push_back(key.name);
  return others;
}

LayerSetting parse_setting(const LayerKey& key, const JsonNode& value) {
  return {&key, value, key.parse(value)};
}

Layer settle_layer(LayerDraft draft, const std::vector<const LayerSetting*>& settings) {
  Layer& layer = draft.layer;
  for (const LayerSetting* setting : settings) {
    if (setting->key->applies(layer)) setting->set(draft);
  }
  if (layer.has_kernel_map()) {
    settle_geometry(draft);
  } else {
    layer.window = kPointWindow;
  }
  if (!layer.is_conv()) layer.bias = layer.scale_shift = layer.residual = false;
  if (layer.op == Op::map) layer.channels_in = layer.channels_out = 1;
  if (draft.depthwise && layer.channels_in == layer.channels_out) layer.groups = layer.channels_in;
  return layer;
}

std::optional<std::string> why_unused(const LayerSetting& setting, const Layer& layer) {
  if (setting.key->applies(layer) || setting.key->audience == nullptr) return std::nullopt;
  LayerDraft changed{layer};
  setting.set(changed);
  if (changed.layer == layer) return std::nullopt;
  return text("{} is only for {}", setting.key->name, setting.key->audience);
}

Support default_support(const Layer& layer) {
  if (bare_layer(layer.op).is_transposed()) return Support::inverse;
  return layer.window.keeps_rows_in_place() ? Support::submanifold : Support::cover;
}

std::optional<std::string> why_impossible(const Layer& layer) {
  if (layer.groups == 0) return "a depthwise layer has as many channels out as in";
  if (layer.op == Op::map && layer.pass != Pass::forward) return "map has only the forward pass";
  return why_invalid(layer);
}

Layer parse_single_layer(const JsonNode& object, LayerDraft draft, const LayerSetter& finish) {
  std::vector<LayerSetting> settings;
  for (const LayerKey& key : layer_keys()) {
    const std::optional<JsonNode> value = object.find(key.name);
    if (!value) continue;
    if (value->is_list())
      value->fail(R"(a single layer takes no list; a value per axis is written like "3x3x1")");
    settings.push_back(parse_setting(key, *value));
    if (key.applies(draft.layer)) settings.back().set(draft);
  }
  if (finish) finish(draft);
  const Layer layer = settle_layer(draft, {});
  for (const LayerSetting& setting : settings) {
    if (const auto cause = why_unused(setting, layer)) setting.value.fail(*cause);
  }
  if (const auto cause = why_impossible(layer)) object.fail(*cause);
  return layer;
}

}  // namespace lb
