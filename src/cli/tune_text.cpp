#include "cli/tune_text.hpp"

#include <map>
#include <set>

#include "core/text.hpp"
#include "report/table.hpp"
#include "report/table_of_networks.hpp"

namespace lb::cli {
namespace {

std::string rivals_text(const tune::TunedNetwork& network) {
  static const std::map<std::string, std::string> kCaptions{
      {kAutoName, "auto without a table"},
      {tune::kEarlierName, "the --tuning table"},
      {tune::kPerLayerName, "each layer's fastest, whatever its maps cost"}};
  std::string lines;
  for (const auto& [name, us] : network.rivals_us) {
    lines += text("  with {}: {:.1f} us ({:+.1f}%)\n", kCaptions.at(name), us,
                  100 * (us / network.total.replayed_us - 1));
  }
  return lines;
}

}  // namespace

std::string tuned_text(const tune::Tuned& tuned) {
  std::vector<std::string> blocks{report::printable(tuned.table.environment.device.name) + "\n"};
  std::set<std::string> shown;
  for (const tune::TunedNetwork& network : tuned.table.networks) {
    blocks.push_back(report::table_of_network(network.total, tuned.winners) + rivals_text(network));
    shown.insert(network.total.chosen.begin(), network.total.chosen.end());
  }
  report::TextTable others({{"case"}, {"rows", true}, {"us", true}, {"variant"}, {"config"}});
  for (const Result& winner : tuned.winners) {
    if (shown.contains(winner.id)) continue;
    others.add_row({winner.case_id, std::to_string(winner.rows_out),
                    text("{:.1f}", tune::Weight{}.us(winner)), winner.variant, winner.config});
  }
  if (shown.size() < tuned.winners.size()) blocks.push_back(others.render());
  return join(blocks, "\n");
}

}  // namespace lb::cli
