#include "kernels/choice/rule.hpp"

#include <algorithm>
#include <limits>

#include "kernels/choice/families.hpp"

namespace latticebench {
namespace kernels {
namespace {

const Family* family_named(std::string_view name) {
  const auto found = std::ranges::find(
      families(), name, [](const auto& family) -> auto& { return family->info().name; });
  return found == families().end() || name.empty() ? nullptr : found->get();
}

const Family& known_family(std::string_view name) {
  if (const Family* family = family_named(name)) return *family;
  throw std::invalid_argument("this build has no variant named " + std::string(name));
}

bool admits(const Family& family, const Task& task) {
  const VariantInfo& info = family.info();
  return info.device == task.hardware.kind && info.covers(task.layer) && family.obstacle(task) == nullptr;
}

// The cheapest configuration, of those with the name if one is given.
std::optional<Pick> best_of(const Family& family, const Task& task, std::string_view name = {}) {
  if (!admits(family, task)) return std::nullopt;
  struct {
    const Family& family;
    std::string_view name;
    std::optional<Pick> pick;
    double cost = std::numeric_limits<double>::infinity();
  } best{family, name, std::nullopt};
  // One reference is small enough for std::function to hold without allocating.
  family.offer(task, {[&best](const Config& config, double cost) {
                        if (cost >= best.cost) return;
                        if (!best.name.empty() && best.family.name_of_config(config).view() != best.name)
                          return;
                        best.pick = {&best.family, config};
                        best.cost = cost;
                      },
                      name});
  return best.pick;
}

std::optional<Pick> pick_by_rule(const Task& task) {
  for (const Rank rank : {Rank::preferred, Rank::usual, Rank::last_resort}) {
    for (const auto& family : families()) {
      if (family->rank(task.layer) != rank) continue;
      if (auto best = best_of(*family, task)) return best;
    }
  }
  return std::nullopt;
}

template <class Enum>
bool lists(const std::vector<Enum>& values, Enum value) {
  return std::ranges::find(values, value) != values.end();
}

}  // namespace

Choice Pick::named() const {
  return {std::string(family->variant_of(config)), std::string(family->name_of_config(config).view())};
}

std::optional<Pick> pick_named(const Task& task, const Choice& choice) {
  const Family* family = choice.variant.empty() ? nullptr : family_named(choice.variant);
  return family == nullptr ? std::nullopt : best_of(*family, task, choice.config);
}

Pick pick(const Task& task, const Choice& preferred) {
  if (task.hardware.kind == DeviceKind::cuda && task.hardware.code_architecture == 0) {
    throw std::runtime_error("this build has no code that the GPU can load");
  }
  if (const auto named = pick_named(task, preferred)) return *named;
  if (const auto best = pick_by_rule(task)) return *best;
  throw std::invalid_argument("no variant can run this layer: it has too many edges");
}

}  // namespace kernels

bool VariantInfo::covers(const Layer& layer) const {
  return kernels::lists(ops, layer.op) && kernels::lists(passes, layer.pass) &&
         kernels::lists(dtypes, layer.dtype);
}

std::optional<std::string> VariantInfo::why_not_covered(const Layer& layer, DeviceKind kind) const {
  if (kind != device) return "needs a " + name_of(device) + " device";
  if (!kernels::lists(ops, layer.op)) return "has no " + name_of(layer.op) + " operator";
  if (!kernels::lists(passes, layer.pass)) return "has no " + name_of(layer.pass) + " pass";
  if (!kernels::lists(dtypes, layer.dtype)) return "has no " + name_of(layer.dtype) + " kernel";
  return std::nullopt;
}

std::vector<VariantInfo> variants() {
  std::vector<VariantInfo> infos;
  for (const auto& family : kernels::families()) {
    if (!family->info().name.empty()) infos.push_back(family->info());
  }
  return infos;
}

std::optional<std::string> why_unsupported(std::string_view variant, const Layer& layer, const Sites& sites,
                                           const Hardware& hardware) {
  const kernels::Family& family = kernels::known_family(variant);
  const kernels::Task task(layer, sites, hardware);
  if (auto reason = family.info().why_not_covered(task.layer, hardware.kind)) return reason;
  if (const char* obstacle = family.obstacle(task)) return obstacle;
  if (!kernels::best_of(family, task)) return family.needs();
  return std::nullopt;
}

std::vector<std::string> configs(std::string_view variant, const Layer& layer, const Sites& sites,
                                 const Hardware& hardware) {
  const kernels::Family& family = kernels::known_family(variant);
  const kernels::Task task(layer, sites, hardware);
  if (!kernels::admits(family, task)) return {};
  std::vector<std::pair<double, std::string>> offered;
  family.offer(task, {[&](const kernels::Config& config, double cost) {
                 offered.emplace_back(cost, family.name_of_config(config).view());
               }});
  std::ranges::stable_sort(offered, {}, [](const auto& offer) { return offer.first; });
  std::vector<std::string> names(offered.size());
  std::ranges::transform(offered, names.begin(), [](auto& offer) { return std::move(offer.second); });
  return names;
}

Choice choose_by_rule(const Layer& layer, const Sites& sites, const Hardware& hardware) {
  const std::optional<kernels::Pick> best = kernels::pick_by_rule(kernels::Task(layer, sites, hardware));
  return best ? best->named() : Choice{};
}

}  // namespace latticebench
