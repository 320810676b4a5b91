#include "python/layers/choice.hpp"

#include <algorithm>
#include <latticebench/tuning.hpp>
#include <mutex>
#include <set>

#include "core/text.hpp"
#include "device/cpu/cpu_device.hpp"
#include "tune/table.hpp"

namespace latticebench::layers {
namespace {

struct Tuning {
  DeviceKind device;
  std::set<int> ordinals;  // of the devices of the table's model
  std::vector<TuningEntry> entries;
};

class TuningInUse {
 public:
  static std::shared_ptr<const Tuning> get() {
    const std::lock_guard lock(mutex_);
    return tuning_;
  }
  static void set(std::shared_ptr<const Tuning> tuning) {
    const std::lock_guard lock(mutex_);
    tuning_ = std::move(tuning);
  }

 private:
  static inline std::mutex mutex_;
  static inline std::shared_ptr<const Tuning> tuning_;
};

std::set<int> devices_for(const lb::tune::Table& table, const std::string& path,
                          std::span<const char* const> gpus) {
  const lb::DeviceInfo& tuned = table.environment.device;
  std::vector<lb::DeviceInfo> devices;
  for (const char* name : gpus) devices.push_back({DeviceKind::cuda, static_cast<int>(devices.size()), name});
  devices.push_back(lb::cpu::describe_cpu());
  std::set<int> ordinals;
  for (const lb::DeviceInfo& device : devices) {
    if (device.kind == tuned.kind && device.name == tuned.name) ordinals.insert(device.ordinal);
  }
  if (ordinals.empty()) lb::tune::require_device(table, path, devices.front());
  return ordinals;
}

Conv deterministic_kernel(const Cloud& cloud, const Layer& layer, const Sites& sites) {
  if (Conv by_rule(layer, sites); by_rule.traits().deterministic) return by_rule;
  for (const VariantInfo& variant : variants()) {
    if (variant.device != cloud.device) continue;
    if (Conv conv(layer, sites, {variant.name}); conv.traits().deterministic) return conv;
  }
  throw std::runtime_error("no deterministic kernel can run this layer");
}

}  // namespace

std::string use_tuning(const std::string& path, std::span<const char* const> gpus) {
  if (path.empty()) {
    TuningInUse::set(nullptr);
    return {};
  }
  const lb::tune::Table table = lb::tune::read_table(path);
  Tuning tuning{table.environment.device.kind, devices_for(table, path, gpus)};
  const std::vector<VariantInfo> built_in = variants();
  std::set<std::string> foreign;
  for (const lb::tune::TableEntry& entry : table.entries) {
    if (std::ranges::count(built_in, entry.variant, &VariantInfo::name) == 0) foreign.insert(entry.variant);
    tuning.entries.push_back({entry.key, {entry.variant, entry.config}});
  }
  TuningInUse::set(std::make_shared<const Tuning>(std::move(tuning)));
  std::string warnings;
  for (const std::string& variant : foreign)
    warnings += lb::text("{}: the layers have no variant \"{}\", and pass over its entries\n", path, variant);
  for (const std::string& warning : lb::tune::lost_kernel_warnings(table, path)) warnings += warning + '\n';
  return warnings;
}

std::string Chosen::name() const {
  return conv.choice().variant + " " + conv.choice().config + (is_tuned ? " tuned" : "");
}

Chosen choose_kernel(const Cloud& cloud, const Layer& layer, const Sites& sites, bool deterministic) {
  Choice preferred;
  const std::shared_ptr<const Tuning> tuning = TuningInUse::get();
  if (tuning && tuning->device == cloud.device && tuning->ordinals.contains(cloud.ordinal))
    preferred = choose(tuning->entries, layer, sites);
  Chosen chosen{Conv(layer, sites, preferred), !preferred.variant.empty()};
  if (deterministic && !chosen.conv.traits().deterministic)
    return {deterministic_kernel(cloud, layer, sites)};
  return chosen;
}

}  // namespace latticebench::layers
