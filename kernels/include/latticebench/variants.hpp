#pragma once

#include <latticebench/sites.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The families of kernels. Nothing here touches a device or reads coordinates: counts of rows are enough.
namespace latticebench {

// A variant and a configuration, named as in results and tuning tables.
struct Choice {
  std::string variant;
  std::string config;
};

struct VariantInfo {
  std::string name;
  DeviceKind device = DeviceKind::cpu;
  std::string summary;
  std::vector<Op> ops;
  std::vector<Pass> passes;
  std::vector<Dtype> dtypes;

  // Whether the layer is within the three lists.
  bool covers(const Layer& layer) const;
  std::optional<std::string> why_not_covered(const Layer& layer, DeviceKind kind) const;
};

std::vector<VariantInfo> variants();

// None if the variant can run the layer.
std::optional<std::string> why_unsupported(std::string_view variant, const Layer& layer, const Sites& sites,
                                           const Hardware& hardware);
// The best guess first; empty if the variant cannot run the layer.
std::vector<std::string> configs(std::string_view variant, const Layer& layer, const Sites& sites,
                                 const Hardware& hardware);
// What `auto` runs where no table speaks; empty if nothing can run the layer.
Choice choose_by_rule(const Layer& layer, const Sites& sites, const Hardware& hardware);

}  // namespace latticebench
