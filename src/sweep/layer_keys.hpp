#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/json/json_node.hpp"
#include "core/layer.hpp"

// The keys that describe a layer: in a sweep's cases, in a network and in a layer.json.
namespace lb {

// A layer as typed, before the defaults that depend on other keys.
struct LayerDraft {
  Layer layer{.channels_in = 32, .channels_out = 32, .dtype = Dtype::fp32, .window = {.kernel = {3, 3, 3}}};
  bool has_padding = false;
  bool has_support = false;
  bool has_target = false;
  bool depthwise = false;
};

using LayerSetter = std::function<void(LayerDraft&)>;

struct LayerKey {
  std::string name;
  LayerSetter (*parse)(const JsonNode& value);
  // May look at the keys that come earlier in layer_keys().
  bool (*applies)(const Layer& layer);
  const char* audience;  // those that it applies to; null if all others accept it and ignore it
};

// `op` first and `pass` last: the order of a product's axes, slowest first.
const std::vector<LayerKey>& layer_keys();
std::vector<std::string> layer_key_names(std::vector<std::string> others);

struct LayerSetting {
  const LayerKey* key;
  JsonNode value;
  LayerSetter set;
};
LayerSetting parse_setting(const LayerKey& key, const JsonNode& value);

// The draft with each setting that applies, and then with its defaults.
Layer settle_layer(LayerDraft draft, const std::vector<const LayerSetting*>& settings);
// Why the setting says something that is untrue of the layer; none if it is true or beside the point.
std::optional<std::string> why_unused(const LayerSetting& setting, const Layer& layer);
Support default_support(const Layer& layer);
std::optional<std::string> why_impossible(const Layer& layer);

// The layer that an object with single values describes. `finish` runs after the settings.
Layer parse_single_layer(const JsonNode& object, LayerDraft draft, const LayerSetter& finish = {});

}  // namespace lb
