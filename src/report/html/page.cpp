#include "core/text.hpp"
#include "report/escape.hpp"
#include "report/formats.hpp"
#include "report/html/document.hpp"
#include "report/html/pictures.hpp"
#include "report/peers.hpp"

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

std::vector<Section> sections_of(const Runs& runs) {
  const ResultFile& file = runs.back().file;
  const std::vector<Contest> contests = contests_of(file);
  const Palette palette(contests);
  const PeerSheets peers = peer_sheets(file.results);
  return {
      {"failures", "Failures", "", table(failure_sheet(runs))},
      {"change", "Before and after", "", change_section(runs, palette)},
      {"peers", "Against peers", peers.method, table(peers.summary) + table(peers.layers)},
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
      {"networks", "Networks", "Time by layer. Identical layers share a bar, under the name of the first.",
       table(network_sheet(file)) + network_times(file)},
      {"errors", "Errors",
       "Each result's worst error over that element's bound. Right of the red line is wrong. Rounding an "
       "output to 16 bits alone comes close to it.",
       errors_against_bounds(file)},
      {"roundings", "Declared roundings", "Each widens the bound that its results were checked against.",
       table(rounding_sheet(file))},
      {"clouds", "Clouds",
       "Each cloud from above, and its voxels by their number of 3×3×3 neighbours, self included.",
       cloud_cards(file)},
      {"results", "All results", "", table(result_sheet(runs))}};
}

}  // namespace
}  // namespace lb::report::html

namespace lb::report {

std::string html_report(const Runs& runs) {
  html::Html header;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    header += text("<p><b>{}</b> · {}<br>{}</p>\n", xml_text(run->name), tally_sentence(run->file),
                   xml_text(environment_sentence(run->file.environment)));
  }
  return html::document(runs.back().name, header, html::sections_of(runs));
}

}  // namespace lb::report
