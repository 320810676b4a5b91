#include "tune/contest.hpp"

#include <algorithm>
#include <map>
#include <string>

namespace lb::tune {

double Weight::us(const Result& result) const {
  return launches * (result.time_us.value_or(Timing{}).median + (packs ? result.pack_us : 0));
}

Menu menu_of(const std::vector<Contest>& contests) {
  Menu menu;
  std::map<std::string, size_t> indices;
  for (const Contest& contest : contests) {
    std::vector<Option>& options = menu.layers.emplace_back();
    for (const Result* result : contest.results) {
      Option& option = options.emplace_back(Option{contest.weight.us(*result)});
      for (const auto& [id, us] : result->shared_products_us) {
        const auto [entry, is_new] = indices.try_emplace(id, menu.product_us.size());
        if (is_new) menu.product_us.push_back(us);
        // A restarted worker measures a product again.
        menu.product_us[entry->second] = std::min(menu.product_us[entry->second], us);
        option.products.push_back(entry->second);
      }
    }
  }
  return menu;
}

}  // namespace lb::tune
