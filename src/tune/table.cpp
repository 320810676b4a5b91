#include "tune/table.hpp"

#include <algorithm>
#include <latticebench/variants.hpp>

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::tune {
namespace {

bool is_same_key(const TuningKey& one, const TuningKey& other) {
  constexpr double kStoredRounding = 1e-3;
  return one.layer == other.layer && distance(one, other).value_or(1) < kStoredRounding;
}

// An entry has only its output's rows, and some configurations are offered only for few rows or for many.
bool is_lost(const TableEntry& entry, const latticebench::Hardware& hardware) {
  // Asking that one would load cuBLAS.
  if (!entry.key.layer.has_kernel_map() || entry.variant.starts_with("gather_gemm_scatter")) return false;
  bool has_others = false;
  for (int rows = 1; rows < 1 << 27; rows *= 2) {
    const latticebench::Rows both{nullptr, rows, hardware.kind};
    const auto offered = latticebench::configs(entry.variant, entry.key.layer, {both, both}, hardware);
    if (std::ranges::count(offered, entry.config) > 0) return false;
    has_others |= !offered.empty();
  }
  return has_others;
}

}  // namespace

size_t Table::keep_from(const Table& earlier) {
  std::vector<TableEntry> kept_entries = earlier.entries;
  std::erase_if(kept_entries, [&](const TableEntry& old) {
    return std::ranges::any_of(entries,
                               [&](const TableEntry& entry) { return is_same_key(entry.key, old.key); });
  });
  entries.insert(entries.begin(), kept_entries.begin(), kept_entries.end());

  std::vector<TunedNetwork> kept_networks = earlier.networks;
  std::erase_if(kept_networks, [&](const TunedNetwork& old) {
    return std::ranges::any_of(networks, [&](const TunedNetwork& network) {
      const NetworkTotal &a = network.total, &b = old.total;
      return a.network == b.network && a.cloud == b.cloud && a.step == b.step && a.dtype == b.dtype;
    });
  });
  networks.insert(networks.begin(), kept_networks.begin(), kept_networks.end());
  return kept_entries.size();
}

void Table::yield_to(const Table& earlier) {
  const auto yields = [&](const TableEntry& entry) {
    return entry.cut_short && std::ranges::any_of(earlier.entries, [&](const TableEntry& old) {
             return !old.cut_short && is_same_key(entry.key, old.key);
           });
  };
  for (const TableEntry& entry : entries) {
    if (!yields(entry)) continue;
    const auto is_its_result = [&](const std::string& id) { return id.starts_with(entry.case_id + "/"); };
    std::erase_if(networks, [&](const TunedNetwork& network) {
      return std::ranges::any_of(network.total.chosen, is_its_result);
    });
  }
  std::erase_if(entries, yields);
}

void require_device(const Table& table, const std::string& path, const DeviceInfo& device) {
  const DeviceInfo& own = table.environment.device;
  if (own.kind == device.kind && own.name == device.name) return;
  throw InputError(
      text("{}: tuned for another device ({}; this is {}). Make a table here with `latticebench tune`", path,
           own.name, device.name));
}

std::vector<std::string> lost_kernel_warnings(const Table& table, const std::string& path) {
  const std::vector<latticebench::VariantInfo> built_in = latticebench::variants();
  std::map<std::string, int> lost;
  for (const TableEntry& entry : table.entries) {
    if (std::ranges::count(built_in, entry.variant, &latticebench::VariantInfo::name) > 0 &&
        is_lost(entry, table.environment.device.hardware()))
      ++lost[entry.variant + " " + entry.config];
  }
  std::vector<std::string> warnings;
  warnings.reserve(lost.size());
  for (const auto& [kernel, entries] : lost) {
    warnings.push_back(
        text("{}: this build has no {} for {} of the entries. Their layers get another kernel until you tune "
             "again.",
             path, kernel, entries));
  }
  return warnings;
}

Table read_table_for(const std::string& path, const Environment& now,
                     const std::function<void(const std::string&)>& warn) {
  Table table = read_table(path);
  require_device(table, path, now.device);
  const Environment& then = table.environment;
  if (then.commit != now.commit || then.build != now.build) {
    warn(text("{} was tuned with another build ({}, {}), so its choices may no longer be the fastest.", path,
              then.commit, then.build));
  }
  for (const std::string& warning : lost_kernel_warnings(table, path)) warn(warning);
  return table;
}

}  // namespace lb::tune
