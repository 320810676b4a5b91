#include "core/text.hpp"
#include "report/escape.hpp"
#include "report/formats.hpp"
#include "report/html/document.hpp"
#include "report/html/pictures.hpp"
#include "report/network_gains.hpp"
#include "report/network_sheets.hpp"
#include "report/peers.hpp"
#include "report/provenance.hpp"

namespace lb::report::html {
namespace {

Html side_by_side(const Html& figures) {
  return figures.empty() ? "" : "<div class=pair>" + figures + "</div>\n";
}

Html change_section(const Runs& runs, const Palette& palette) {
  if (runs.size() < 2) return "";
  const std::vector<TimeChange> changes = changes_of(runs);
  return paragraph(change_sentence(runs, changes)) + side_by_side(before_against_after(changes, palette)) +
         table(change_sheet(runs, changes));
}

Html network_section(const Runs& runs) {
  const ResultFile& file = runs.back().file;
  if (file.networks.empty()) return "";
  const NetworkGains gains = network_gains(runs);
  return table(network_sheet(file), "brief wrapped totals") +
         captioned("Gains", paragraph(join(gains.notes, " ")) + table(gains.sheet, "brief wrapped gains")) +
         captioned("Time by layer. Identical layers share a bar, under the name of the first",
                   network_times(file));
}

Html run_summary(const Run& run) {
  const std::string provenance = provenance_sentence(run.file);
  return text("<p><b>{}</b> · {}<br>{}{}</p>\n", xml_text(run.name), tally_sentence(run.file),
              xml_text(environment_sentence(run.file.environment)),
              provenance.empty() ? "" : "<br>" + xml_text(provenance));
}

// The last run first. A folder may hold many between it and the first.
Html summary_of_runs(const Runs& runs) {
  Html between;
  for (size_t run = runs.size() - 1; run-- > 1;) between += run_summary(runs[run]);
  if (!between.empty())
    between = text("<details><summary>{} between</summary>{}</details>\n", runs.size() - 2, between);
  return run_summary(runs.back()) + between + (runs.size() > 1 ? run_summary(runs.front()) : "");
}

std::vector<Section> sections_of(const Runs& runs) {
  const ResultFile& file = runs.back().file;
  const std::vector<Contest> contests = contests_of(file);
  const Palette palette(contests);
  const PeerSheets peers = peer_sheets(file.results);
  return {
      {"failures", "Failures", "", table(failure_sheet(runs))},
      {"networks", "Networks", kNetworkSheetMethod, network_section(runs)},
      {"change", "Before and after", "", change_section(runs, palette)},
      {"peers", "Against peers", peers.method, table(peers.summary) + table(peers.layers)},
      {"disturbed", "Disturbed",
       "Other work took the device, so these times may be too long. They count in no gain or change, and "
       "another variant may have won in their place.",
       table(disturbed_sheet(runs))},
      {"winners", "Winners",
       "The fastest variant that passed each case. The floor is the time that the device's measured copy and "
       "matrix rates allow.",
       side_by_side(captioned("Cases won", wins_by_variant(contests)) +
                    captioned("Roofline of the winning convolutions",
                              rooflines(contests, file.environment, palette))) +
           table(winner_sheet(contests))},
      {"unchecked", "Timed without a check", "These may be wrong, so they win nothing.",
       table(unchecked_sheet(contests))},
      {"heat", "Heat map",
       "Each variant's time over the winner's. A blank cell is a case that the variant does not run.",
       heat_maps(contests)},
      {"scaling", "Scaling", "",
       side_by_side(captioned("Time against size", time_against_size(file, palette)) +
                    captioned("Time against channels", time_against_channels(file, palette)))},
      {"errors", "Errors",
       "Each result's worst error over that element's bound. Right of the red line is wrong. Rounding an "
       "output to 16 bits alone comes close to it.",
       errors_against_bounds(file)},
      {"roundings", "Declared roundings", "Each widens the bound that its results were checked against.",
       table(rounding_sheet(file))},
      {"clouds", "Clouds",
       "Each cloud from above, and its voxels by their number of 3×3×3 neighbours, self included.",
       cloud_cards(file)},
      {"provenance", "Provenance", "", table(provenance_sheet(runs), "brief wrapped")},
      {"results", "All results", "", table(result_sheet(runs))}};
}

}  // namespace
}  // namespace lb::report::html

namespace lb::report {

std::string html_report(const Runs& runs) {
  return html::document(runs.back().name, html::summary_of_runs(runs), html::sections_of(runs));
}

}  // namespace lb::report
