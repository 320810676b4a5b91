#include "sweep/case_entry.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "sweep/case_id.hpp"

namespace lb {
namespace {

using SettingAxes = std::vector<std::vector<LayerSetting>>;

// Steps to the next combination, the last axis fastest; false after the last one.
bool advance(const SettingAxes& axes, std::vector<const LayerSetting*>& chosen) {
  for (size_t axis = axes.size(); axis-- > 0;) {
    if (chosen[axis]++ != &axes[axis].back()) return true;
    chosen[axis] = axes[axis].data();
  }
  return false;
}

// Remembers which typed values have led to a case, and why the others have not.
class Usage {
 public:
  void note(const LayerSetting* setting, const std::optional<std::string>& cause) {
    const auto [entry, is_new] = causes_.try_emplace(setting, cause);
    if (!cause) entry->second.reset();
  }

  void check(const SettingAxes& axes) const {
    for (const std::vector<LayerSetting>& axis : axes) {
      for (const LayerSetting& setting : axis) {
        if (const auto& cause = causes_.at(&setting)) setting.value.fail(*cause);
      }
    }
  }

 private:
  std::map<const LayerSetting*, std::optional<std::string>> causes_;
};

// A one_shot pass has the answer of its forward pass, so it is cheapest to check right after it.
void move_one_shot_forward(std::vector<Layer>& layers) {
  for (auto layer = layers.begin(); layer != layers.end(); ++layer) {
    if (layer->pass != Pass::forward) continue;
    Layer one_shot = *layer;
    one_shot.pass = Pass::one_shot;
    const auto last = layer + std::min(layers.end() - layer, std::ssize(names_of(Pass{})));
    const auto found = std::find(layer, last, one_shot);
    if (found != last) std::rotate(layer + 1, found, found + 1);
  }
}

}  // namespace

Case plain_case(const std::string& cloud, const Layer& layer, const std::string& target) {
  Case one{.id = id_part(cloud), .cloud = cloud, .layer = layer, .input = {cloud}};
  if (layer.support == Support::target) {
    one.target = Level{target};
    one.id += "@" + id_part(target);
  } else if (layer.support == Support::inverse) {
    one.target = Level{cloud};
    Layer& down = one.input.steps.emplace_back(row_step(layer));
    down.support = Support::cover;
    down.window.extent.reset();
  }
  one.id += "/" + layer_label(layer);
  return one;
}

CaseEntry::CaseEntry(const JsonNode& object, const KnownNames& names, CaseBudget& budget) : object_(object) {
  static const std::vector<std::string> keys =
      layer_key_names({"description", "cloud", "target", "variants", "configs"});
  object.allow_keys(keys);
  if (const auto description = object.find("description")) description->string();
  for (const JsonNode& cloud : object.at("cloud").values()) clouds_.push_back(names.cloud(cloud));
  if (const auto targets = object.find("target")) {
    for (const JsonNode& target : targets->values()) targets_.push_back(names.cloud(target));
  }
  selections_ = names.selections(object);
  std::vector<size_t> factors{clouds_.size(), std::max<size_t>(targets_.size(), 1), selections_.size()};
  for (const LayerKey& key : layer_keys()) {
    const std::optional<JsonNode> typed = object.find(key.name);
    if (!typed) continue;
    std::vector<LayerSetting>& axis = axes_.emplace_back();
    for (const JsonNode& value : typed->values()) axis.push_back(parse_setting(key, value));
    factors.push_back(axis.size());
  }
  budget.spend(object, factors);
}

std::vector<Layer> CaseEntry::possible_layers() const {
  std::vector<const LayerSetting*> chosen;
  chosen.reserve(axes_.size());
  for (const std::vector<LayerSetting>& axis : axes_) chosen.push_back(axis.data());
  std::vector<Layer> layers;
  Usage usage;
  std::optional<std::string> impossible;
  do {
    const Layer layer = settle_layer({.has_target = !targets_.empty()}, chosen);
    impossible = why_impossible(layer);
    if (!impossible) layers.push_back(layer);
    for (const LayerSetting* setting : chosen) {
      usage.note(setting, impossible ? impossible : why_unused(*setting, layer));
    }
  } while (advance(axes_, chosen));
  if (layers.empty()) object_.fail(impossible.value_or(""));
  usage.check(axes_);
  move_one_shot_forward(layers);
  return layers;
}

void CaseEntry::expand(CaseList& cases) const {
  const std::vector<Layer> layers = possible_layers();
  const auto takes_target = [](const Layer& layer) { return layer.support == Support::target; };
  const bool needs_target = std::any_of(layers.begin(), layers.end(), takes_target);
  if (needs_target && targets_.empty()) {
    object_.fail(R"(support target needs the key "target": the cloud that gives the output rows)");
  }
  if (!needs_target && !targets_.empty()) object_.at("target").fail("target is only for support target");

  const std::vector<std::string> targets = needs_target ? targets_ : std::vector<std::string>{""};
  for (const std::string& cloud : clouds_) {
    for (const std::string& target : targets) {
      for (const Layer& layer : layers) {
        Case one = plain_case(cloud, layer, target);
        one.selections = selections_;
        cases.add(object_, std::move(one));
      }
    }
  }
}

}  // namespace lb
