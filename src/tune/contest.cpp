#include "tune/contest.hpp"

#include <algorithm>
#include <map>
#include <string>

namespace lb::tune {
namespace {

// One wait for the host keeps the whole network out of a CUDA graph. Each launch, with its share of the map
// and packing kernels, then starts about this much later.
constexpr double kUngraphedLaunchUs = 2;
// Whoever waits shares that cost, as if it were a map product.
constexpr const char* kHostWait = "wait for the host";

}  // namespace

double Weight::us(const Result& result) const {
  return launches * (result.time_us.value_or(Timing{}).median + (packs ? result.pack_us : 0));
}

Menu menu_of(const std::vector<Contest>& contests) {
  Menu menu;
  std::map<std::string, size_t> indices;
  const auto product = [&](const std::string& id, double us) {
    const auto [entry, is_new] = indices.try_emplace(id, menu.product_us.size());
    if (is_new) menu.product_us.push_back(us);
    // A restarted worker measures a product again.
    menu.product_us[entry->second] = std::min(menu.product_us[entry->second], us);
    return entry->second;
  };
  double ungraphed_us = 0;
  for (const Contest& contest : contests) ungraphed_us += contest.weight.launches * kUngraphedLaunchUs;
  for (const Contest& contest : contests) {
    std::vector<Option>& options = menu.layers.emplace_back();
    for (const Result* result : contest.results) {
      Option& option = options.emplace_back(Option{contest.weight.us(*result)});
      for (const auto& [id, us] : result->shared_products_us) option.products.push_back(product(id, us));
      if (result->network_synchronises) option.products.push_back(product(kHostWait, ungraphed_us));
    }
  }
  return menu;
}

}  // namespace lb::tune
