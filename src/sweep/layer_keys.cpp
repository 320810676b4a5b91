#include "sweep/layer_keys.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <string_view>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

// The whole numbers between the separators; none if anything else is there, or one is out of range.
std::vector<int> separated_numbers(std::string typed, std::string_view separator, int low, int high) {
  std::vector<int> numbers;
  typed += separator;
  for (size_t start = 0; start < typed.size();) {
    const size_t end = typed.find(separator, start);
    const size_t first = typed.find_first_not_of(' ', start);
    int number = 0;
    const auto [stop, error] = std::from_chars(typed.data() + first, typed.data() + end, number);
    const bool is_whole = typed.find_first_not_of(' ', stop - typed.data()) == end;
    if (error != std::errc{} || !is_whole || number < low || number > high) return {};
    numbers.push_back(number);
    start = end + separator.size();
  }
  return numbers;
}

Axes parse_axes(const JsonNode& value, int low, int high) {
  if (value.is_list()) value.fail(R"(a value per axis is written like "3x3x1")");
  const std::vector<int> numbers = value.is_string()
                                       ? separated_numbers(value.string(), "x", low, high)
                                       : std::vector{static_cast<int>(value.integer(low, high))};
  if (numbers.size() == 1) return {numbers[0], numbers[0], numbers[0]};
  if (numbers.size() != 3) {
    value.fail(text(R"(expected one number or three, like "3x3x1", from {} to the limit of {}; found {})",
                    low, high, quoted_word(value.string())));
  }
  return {numbers[0], numbers[1], numbers[2]};
}

template <Axes Geometry::*Field, int Low, int High>
LayerSetter axes_setter(const JsonNode& value) {
  return [axes = parse_axes(value, Low, High)](LayerDraft& draft) {
    draft.layer.geometry.*Field = axes;
    draft.has_padding |= Field == &Geometry::padding;
  };
}

LayerSetter extent_setter(const JsonNode& value) {
  return [axes = parse_axes(value, 1, std::numeric_limits<int>::max())](LayerDraft& draft) {
    draft.layer.geometry.extent = axes;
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

bool keeps_rows_in_place(const Geometry& geometry) {
  const auto is_odd = [](int size) { return size % 2 == 1; };
  return geometry.stride == Axes{1, 1, 1} &&
         std::all_of(geometry.kernel.begin(), geometry.kernel.end(), is_odd);
}

void settle_geometry(LayerDraft& draft) {
  Geometry& geometry = draft.layer.geometry;
  if (draft.layer.op == Op::trilinear_upsample) {
    for (int axis = 0; axis < 3; ++axis) {
      geometry.kernel[axis] = 2 * geometry.stride[axis] - 1;
      geometry.padding[axis] = geometry.stride[axis] - 1;
    }
  } else if (!draft.has_padding) {
    geometry.padding = default_padding(geometry.kernel, geometry.dilation);
  }
  if (!draft.has_support)
    draft.layer.support = draft.has_target ? Support::target : default_support(draft.layer);
}

std::optional<std::string> impossible_map(const Layer& layer) {
  const Axes& kernel = layer.geometry.kernel;
  const int64_t volume = int64_t{kernel[0]} * kernel[1] * kernel[2];
  if (volume > limits::kKernelVolume) {
    return text("a kernel of {} taps is past the limit of {}", volume, limits::kKernelVolume);
  }
  if (*std::max_element(layer.geometry.padding.begin(), layer.geometry.padding.end()) > limits::kStep) {
    return text("a padding of {} is past the limit of {}", axes_text(layer.geometry.padding), limits::kStep);
  }
  if (layer.support == Support::submanifold && !keeps_rows_in_place(layer.geometry)) {
    return "support submanifold needs stride 1 and an odd kernel";
  }
  const bool op_is_transposed = Layer{.op = layer.op}.is_transposed();
  if (op_is_transposed && (layer.support == Support::cover || layer.support == Support::floor)) {
    return text("support {} is for forward operators, and {} is transposed", name_of(layer.support),
                name_of(layer.op));
  }
  if (layer.op != Op::map && !op_is_transposed && layer.is_transposed()) {
    return text("support {} is for transposed operators, which {} is not", name_of(layer.support),
                name_of(layer.op));
  }
  return std::nullopt;
}

std::optional<std::string> impossible_channels(const Layer& layer) {
  if (!layer.is_conv() && layer.channels_in != layer.channels_out) {
    return text("{} cannot turn {} channels into {}", name_of(layer.op), layer.channels_in,
                layer.channels_out);
  }
  if (layer.groups == 0) return "a depthwise layer has as many channels out as in";
  if (layer.channels_in % layer.groups != 0 || layer.channels_out % layer.groups != 0) {
    return text("{} groups do not divide {}->{} channels", layer.groups, layer.channels_in,
                layer.channels_out);
  }
  if (is_quantised(layer) && layer.groups > 1) return "quantised weights cannot be combined with groups";
  return std::nullopt;
}

std::optional<std::string> impossible_pass(const Layer& layer) {
  if (layer.op == Op::map && layer.pass != Pass::forward) return "map has only the forward pass";
  if (layer.pass == Pass::wgrad && !layer.is_conv()) {
    return text("{} has no weights, and so no wgrad", name_of(layer.op));
  }
  if (layer.is_backward() && layer.dtype == Dtype::fp8) return "fp8 is forward only";
  if (layer.is_backward() && is_quantised(layer)) return "quantised weights are forward only";
  return std::nullopt;
}

}  // namespace

const std::vector<LayerKey>& layer_keys() {
  constexpr const char* kMapped = "convolutions, local pools and map";
  constexpr const char* kFree = "convolutions, map, and local pools other than trilinear_upsample";
  constexpr const char* kConv = "convolutions";
  static const std::vector<LayerKey> keys{
      {"op", enum_setter<Op, &Layer::op>, any_layer, nullptr},
      {"kernel", axes_setter<&Geometry::kernel, 1, limits::kKernelVolume>, has_free_kernel, kFree},
      {"stride", axes_setter<&Geometry::stride, 1, limits::kStep>, has_map, kMapped},
      {"padding", axes_setter<&Geometry::padding, 0, limits::kStep>, has_free_kernel, kFree},
      {"dilation", axes_setter<&Geometry::dilation, 1, limits::kStep>, has_free_kernel, kFree},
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
      {"activation", enum_setter<Activation, &Layer::activation>, has_weights, kConv},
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
    layer.geometry = {};
  }
  if (!layer.is_conv()) layer.bias = false;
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
  if (Layer{.op = layer.op}.is_transposed()) return Support::inverse;
  return keeps_rows_in_place(layer.geometry) ? Support::submanifold : Support::cover;
}

std::optional<std::string> why_impossible(const Layer& layer) {
  for (const auto rule : {impossible_map, impossible_channels, impossible_pass}) {
    if (auto cause = rule(layer)) return cause;
  }
  return std::nullopt;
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
