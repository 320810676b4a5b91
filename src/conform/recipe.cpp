#include "conform/recipe.hpp"

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "sweep/case_entry.hpp"

namespace lb::conform {
namespace {

std::shared_ptr<const LayerSetting> setting_of(const std::string& name, const std::string& value) {
  const auto key = std::ranges::find(layer_keys(), name, &LayerKey::name);
  if (key == layer_keys().end()) throw std::logic_error("no layer has the key " + name);
  const bool is_bare =
      value == "true" || value == "false" || value.find_first_not_of("0123456789") == std::string::npos;
  return std::make_shared<LayerSetting>(
      parse_setting(*key, JsonNode::parse(is_bare ? value : quoted_word(value), name)));
}

}  // namespace

Recipe::Recipe(const std::string& words) {
  std::istringstream typed(words);
  for (std::string name, value; std::getline(typed >> std::ws, name, '=') >> value;) {
    if (name == "cloud") {
      cloud_ = value;
    } else if (name == "target") {
      target_ = value;
    } else {
      const auto setting = setting_of(name, value);
      settings_[setting->key] = setting;
    }
  }
}

Recipe Recipe::operator+(const Recipe& over) const {
  Recipe sum = over;
  sum.settings_.insert(settings_.begin(), settings_.end());
  if (sum.cloud_.empty()) sum.cloud_ = cloud_;
  if (sum.target_.empty()) sum.target_ = target_;
  return sum;
}

LayerDraft Recipe::draft_of(const Kernel& kernel) const {
  LayerDraft draft;
  draft.layer.op = kernel.op;
  draft.layer.pass = kernel.pass;
  draft.layer.dtype = kernel.dtype;
  for (const auto& [key, setting] : settings_) {
    if (key->applies(draft.layer)) setting->set(draft);
  }
  return draft;
}

bool Recipe::suits(Op op) const {
  const Layer layer = draft_of({op, Pass::forward, Dtype::fp32}).layer;
  return std::ranges::all_of(settings_, [&](const auto& entry) { return entry.first->applies(layer); });
}

std::optional<Case> Recipe::make_case(const Kernel& kernel) const {
  LayerDraft draft = draft_of(kernel);
  if (!draft.layer.is_conv() || draft.depthwise) draft.layer.channels_out = draft.layer.channels_in;
  const Layer layer = settle_layer(draft, {});
  if (why_impossible(layer)) return std::nullopt;
  return plain_case(cloud_, layer, target_.empty() ? cloud_ : target_);
}

}  // namespace lb::conform
