#include "report/table_of_networks.hpp"

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "report/network_sheets.hpp"
#include "report/table.hpp"

namespace lb::report {

std::string table_of_network(const NetworkTotal& network, const std::vector<Result>& results) {
  TextTable table({{"layer"},
                   {"pass"},
                   {"channels"},
                   {"rows", true},
                   {"launches", true},
                   {"us in all", true},
                   {"share", true},
                   {"variant"},
                   {"config"}});
  const double sum_us = network.layers_us + network.maps_us;
  const auto us_text = [](double us) { return text("{:.1f}", us); };
  const auto share_text = [&](double us) { return sum_us > 0 ? text("{:.1f}%", 100 * us / sum_us) : ""; };
  const auto add_line = [&](const std::string& name, double us) {
    table.add_row({name, "", "", "", "", us_text(us), share_text(us)});
  };

  std::set<std::string> listed;
  double pack_us = 0;
  for (const std::string& id : network.chosen) {
    const auto result = std::ranges::find(results, id, &Result::id);
    if (result == results.end() || !listed.insert(id).second) continue;
    const auto launches = std::ranges::count(network.chosen, id);
    const double us = static_cast<double>(launches) * result->time_us.value_or(Timing{}).median;
    pack_us += static_cast<double>(launches) * result->pack_us;
    table.add_row({result->layer_name, name_of(result->layer.pass),
                   text("{}->{}", result->layer.channels_in, result->layer.channels_out),
                   std::to_string(result->rows_out), std::to_string(launches), us_text(us), share_text(us),
                   result->variant, result->config},
                  result->disturbed ? "disturbed" : "");
  }
  if (packs_weights(network)) add_line("packing the weights", pack_us);
  for (const auto& [name, us] : network.map_us) add_line("map: " + name, us);

  const std::string title = text("{} on {}, {}, {}{}", network.network, network.cloud, name_of(network.dtype),
                                 network.step, marks_of(network, results));
  return text("{}\n{}layers {} us + maps {} us = {} us; replayed in order: {}\n", printable(title),
              table.render(), us_text(network.layers_us), us_text(network.maps_us), us_text(sum_us),
              network.replayed_us > 0 ? us_text(network.replayed_us) + " us" : "failed");
}

}  // namespace lb::report
