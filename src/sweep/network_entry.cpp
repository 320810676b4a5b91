#include "sweep/network_entry.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "sweep/case_id.hpp"
#include "sweep/layer_keys.hpp"

namespace lb {
namespace {

constexpr size_t kMostLayers = 4096;
constexpr size_t kDeepestLevel = 32;
constexpr const char* kNetworkInput = "input";

// What a layer hands on.
struct Flow {
  Level level;  // its cloud is the name of an input, or empty for the network's own
  int channels = 0;
  bool is_input = false;
};

const std::vector<std::string>& network_layer_keys() {
  static const std::vector<std::string> keys = [] {
    std::vector<std::string> names =
        layer_key_names({"name", "description", "from", "target", "repeat", "channels_in", "gradients"});
    for (const char* name : {"pass", "layout", "reduce", "interpolation"}) std::erase(names, name);
    return names;
  }();
  return keys;
}

int64_t repeat_of(const JsonNode& typed) {
  const std::optional<JsonNode> repeat = typed.find("repeat");
  return repeat ? repeat->integer(1, kMostLayers) : 1;
}

// An inverse layer undoes the step that made its input, so that step's geometry is its default.
LayerDraft starting_draft(const JsonNode& typed, const Flow& input) {
  LayerDraft draft{.has_target = typed.find("target").has_value()};
  draft.layer.channels_in = draft.layer.channels_out = input.channels;
  const std::optional<JsonNode> op = typed.find("op");
  const std::optional<JsonNode> support = typed.find("support");
  const Layer bare = bare_layer(op ? op->named<Op>("op") : Op::conv);
  if (!bare.is_conv() && !bare.is_local_pool())
    op->fail("a network's layers are convolutions and local pools");
  const bool is_inverse = support ? support->named<Support>("support") == Support::inverse
                                  : bare.is_transposed() && !draft.has_target;
  if (!is_inverse) return draft;
  if (input.level.steps.empty() || input.level.steps.back().is_transposed()) {
    typed.fail("an inverse layer needs the output rows of a cover or floor layer");
  }
  draft.layer.window = input.level.steps.back().window;
  draft.layer.window.extent.reset();
  draft.has_padding = true;
  return draft;
}

// By default, all that the layer has, but none for features that no layer made.
std::vector<Pass> gradients_of(const JsonNode& typed, const Layer& layer, const Flow& input) {
  std::vector<Pass> wanted;
  if (const auto listed = typed.find("gradients")) {
    for (const JsonNode& pass : listed->items())
      wanted.push_back(pass.one_of("gradient", {"dgrad", "wgrad"}) == 0 ? Pass::dgrad : Pass::wgrad);
    return wanted;
  }
  if (!input.is_input) wanted.push_back(Pass::dgrad);
  if (layer.is_conv()) wanted.push_back(Pass::wgrad);
  return wanted;
}

// Follows rows and channels through the layers.
class Wiring {
 public:
  Wiring(int channels, const std::map<std::string, NetworkEntry::Input>& inputs)
      : latest_{.channels = channels, .is_input = true} {
    flows_.emplace(kNetworkInput, latest_);
    for (const auto& [name, input] : inputs) flows_.emplace(name, Flow{{name}, input.channels, true});
  }

  void add(const JsonNode& typed, size_t position) {
    typed.allow_keys(network_layer_keys());
    if (const auto description = typed.find("description")) description->string();
    const std::optional<JsonNode> typed_name = typed.find("name");
    const std::string name = typed_name ? typed_name->string() : text("layer{}", position + 1);
    const int64_t count = repeat_of(typed);
    if (const auto from = typed.find("from")) latest_ = joined(*from);
    if (const auto width = typed.find("channels_in"))
      latest_.channels = static_cast<int>(width->integer(1, limits::kChannels));
    for (int64_t copy = 1; copy <= count; ++copy) {
      place(typed, count == 1 ? name : text("{}.{}", name, copy), copy == 1);
    }
    if (count > 1) remember(typed, name);
  }

  std::vector<NetworkEntry::Placed> take() { return std::move(layers_); }

 private:
  const Flow& earlier(const JsonNode& name) const {
    if (const auto found = flows_.find(name.string()); found != flows_.end()) return found->second;
    std::vector<std::string> known;
    for (const auto& entry : flows_) known.push_back(entry.first);
    name.fail_unknown("earlier layer", name.string(), known);
  }

  Flow joined(const JsonNode& from) const {
    const std::vector<JsonNode> names = from.values();
    Flow sum{.level = earlier(names[0]).level, .is_input = true};
    for (const JsonNode& name : names) {
      const Flow& part = earlier(name);
      if (part.level != sum.level) name.fail("this layer has other rows than the first of the list");
      sum.channels += part.channels;
      sum.is_input = sum.is_input && part.is_input;
      if (sum.channels > limits::kChannels)
        from.fail(text("past the limit of {} channels", limits::kChannels));
    }
    return sum;
  }

  void remember(const JsonNode& typed, const std::string& name) {
    check_name(typed, name);
    if (!flows_.emplace(name, latest_).second) typed.fail(text("the name {} is taken", quoted_word(name)));
  }

  Layer layer_of(const JsonNode& typed, bool is_first_copy) const {
    const std::optional<JsonNode> channels = typed.find("channels");
    return parse_single_layer(typed, starting_draft(typed, latest_), [&](LayerDraft& draft) {
      const bool states_input =
          channels && channels->is_string() && channels->string().find("->") != std::string::npos;
      if (is_first_copy && states_input && draft.layer.channels_in != latest_.channels) {
        channels->fail(text("{} channels flow into this layer", latest_.channels));
      }
      draft.layer.channels_in = latest_.channels;
    });
  }

  Level output_level(const JsonNode& typed, const Layer& layer) const {
    if (layer.support == Support::target) return earlier(typed.at("target")).level;
    if (const auto target = typed.find("target")) target->fail("target is only for support target");
    Level level = latest_.level;
    if (layer.support == Support::inverse) {
      Window undone = level.steps.back().window;
      undone.extent = layer.window.extent;
      if (undone != layer.window) {
        typed.fail(text("an inverse layer has the geometry of the layer that it undoes, here {}",
                        geometry_label(level.steps.back())));
      }
      level.steps.pop_back();
    } else if (layer.generates_rows()) {
      if (level.steps.size() == kDeepestLevel) typed.fail(text("past the limit of {} levels", kDeepestLevel));
      level.steps.push_back(row_step(layer));
    }
    return level;
  }

  void place(const JsonNode& typed, const std::string& name, bool is_first_copy) {
    const Layer layer = layer_of(typed, is_first_copy);
    const Level output = output_level(typed, layer);
    const bool has_target = layer.support == Support::target || layer.support == Support::inverse;
    const std::string identity = join({level_label(latest_.level), layer_label(layer), level_label(output),
                                       typed.find("dtype") ? name_of(layer.dtype) : ""},
                                      " ");
    layers_.push_back({name, typed, layer, latest_.level, has_target ? std::optional(output) : std::nullopt,
                       gradients_of(typed, layer, latest_),
                       firsts_.emplace(identity, layers_.size()).first->second});
    latest_ = {output, layer.channels_out};
    remember(typed, name);
  }

  Flow latest_;
  std::map<std::string, Flow> flows_;
  std::map<std::string, size_t> firsts_;
  std::vector<NetworkEntry::Placed> layers_;
};

}  // namespace

NetworkEntry::NetworkEntry(std::string name, const JsonNode& object, const KnownNames& names,
                           CaseBudget& budget)
    : name_(std::move(name)) {
  check_name(object, name_);
  object.allow_keys(
      {"description", "cloud", "channels", "dtype", "step", "variants", "configs", "inputs", "layers"});
  if (const auto description = object.find("description")) description->string();
  const auto add_once = [](auto& list, const auto& value) {
    if (std::find(list.begin(), list.end(), value) == list.end()) list.push_back(value);
  };
  std::set<std::string> seen;
  for (const JsonNode& cloud : object.at("cloud").values()) {
    if (seen.insert(names.cloud(cloud)).second) clouds_.push_back(cloud.string());
  }
  if (const auto dtypes = object.find("dtype")) {
    for (const JsonNode& dtype : dtypes->values()) add_once(dtypes_, dtype.named<Dtype>("dtype"));
  }
  if (const auto steps = object.find("step")) {
    const std::vector<std::string> known{kInference, kTraining};
    for (const JsonNode& step : steps->values()) add_once(steps_, known[step.one_of("step", known)]);
  }
  if (dtypes_.empty()) dtypes_ = {Dtype::fp32};
  if (steps_.empty()) steps_ = {kInference};
  selections_ = names.selections(object);

  channels_ = static_cast<int>(object.at("channels").integer(1, limits::kChannels));
  if (const auto inputs = object.find("inputs")) {
    for (const auto& [input_name, input] : inputs->members()) add_input(input_name, input, names);
  }
  typed_layers_ = object.at("layers").items();
  if (typed_layers_.empty()) object.at("layers").fail("the list is empty");
  size_t layers = 0;
  for (const JsonNode& typed : typed_layers_) {
    layers += repeat_of(typed);
    if (layers > kMostLayers) typed.fail(text("past the limit of {} layers", kMostLayers));
  }
  const size_t passes = std::find(steps_.begin(), steps_.end(), kTraining) == steps_.end() ? 1 : 3;
  budget.spend(object, {clouds_.size(), dtypes_.size(), selections_.size(), layers, passes});
}

void NetworkEntry::add_input(const std::string& name, const JsonNode& object, const KnownNames& names) {
  check_name(object, name);
  if (name == kNetworkInput) object.fail(text("the name {} is taken", quoted_word(name)));
  object.allow_keys({"description", "cloud", "channels"});
  if (const auto description = object.find("description")) description->string();
  const std::vector<JsonNode> clouds = object.at("cloud").values();
  if (clouds.size() != clouds_.size())
    object.at("cloud").fail(text("needs as many clouds as the network has, which is {}", clouds_.size()));
  Input& input = inputs_[name];
  for (size_t i = 0; i < clouds.size(); ++i) input.clouds[clouds_[i]] = names.cloud(clouds[i]);
  input.channels = static_cast<int>(object.at("channels").integer(1, limits::kChannels));
}

Case NetworkEntry::case_of(const Placed& placed, const NetworkRun& run, Pass pass) const {
  const Dtype dtype = placed.typed.find("dtype") ? placed.layer.dtype : run.dtype;
  const std::string& layer_name = layers_[placed.first_alike].name;
  Case one{.id = join(
               {id_part(name_), id_part(run.cloud), id_part(layer_name), name_of(dtype), name_of(pass)}, "/"),
           .cloud = run.cloud,
           .layer = placed.layer,
           .input = placed.input,
           .target = placed.target,
           .selections = selections_,
           .network = name_,
           .layer_name = layer_name};
  one.layer.dtype = dtype;
  one.layer.pass = pass;
  const auto name_cloud = [&](Level& level) {
    level.cloud = level.cloud.empty() ? run.cloud : inputs_.at(level.cloud).clouds.at(run.cloud);
  };
  name_cloud(one.input);
  if (one.target) name_cloud(*one.target);
  if (const auto cause = why_impossible(one.layer))
    placed.typed.fail(text("no {} step: {}", run.step, *cause));
  return one;
}

void NetworkEntry::add_launches(NetworkRun& run, CaseList& cases) const {
  const auto launch = [&](const Placed& placed, Pass pass) {
    Case one = case_of(placed, run, pass);
    run.launches.push_back({placed.name, one.id});
    cases.add(placed.typed, std::move(one));
  };
  for (const Placed& placed : layers_) launch(placed, Pass::forward);
  if (run.step != kTraining) return;
  for (auto placed = layers_.rbegin(); placed != layers_.rend(); ++placed) {
    for (const Pass pass : {Pass::dgrad, Pass::wgrad}) {
      if (std::ranges::count(placed->gradients, pass) > 0) launch(*placed, pass);
    }
  }
}

void NetworkEntry::expand(CaseList& cases, std::vector<NetworkRun>& runs) {
  Wiring wiring(channels_, inputs_);
  for (size_t position = 0; position < typed_layers_.size(); ++position)
    wiring.add(typed_layers_[position], position);
  layers_ = wiring.take();
  for (const std::string& cloud : clouds_) {
    for (const Dtype dtype : dtypes_) {
      for (const std::string& step : steps_)
        add_launches(runs.emplace_back(NetworkRun{name_, cloud, step, dtype}), cases);
    }
  }
}

}  // namespace lb
