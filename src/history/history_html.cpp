#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "history/chart.hpp"
#include "history/formats.hpp"
#include "history/wording.hpp"
#include "report/escape.hpp"
#include "report/html/document.hpp"

namespace lb::history {
namespace {

namespace html = report::html;

double largest_move(const Trend& trend) {
  double largest = 0;
  for (const auto* moves : {&trend.steps, &trend.drifts}) {
    for (const Move& move : *moves) largest = std::max(largest, std::abs(std::log(move.ratio())));
  }
  return largest;
}

html::Html moves_cell(const Series& series) {
  constexpr size_t kMostNamed = 3;
  const std::vector<Move>& steps = series.trend.steps;
  const size_t unnamed = steps.size() - std::min(steps.size(), kMostNamed);
  std::vector<html::Html> lines;
  if (unnamed > 0) lines.push_back(text("{} earlier, then", unnamed));
  for (const Move& step : std::span(steps).subspan(unnamed)) {
    lines.push_back(
        text("<b>{}</b> at {}", change_text(step), report::xml_text(series.at(step.to).run->name)));
  }
  for (const Move& drift : series.trend.drifts) lines.push_back(text("<b>{}</b> drift", change_text(drift)));
  return join(lines, "<br>");
}

html::Html series_table(const History& history, const Wording& wording, bool moved) {
  std::vector<const Series*> listed;
  for (const Series& series : history.series) {
    if (series.trend.has_moved() == moved) listed.push_back(&series);
  }
  std::ranges::stable_sort(listed, std::greater(),
                           [](const Series* series) { return largest_move(series->trend); });
  html::Html rows;
  for (const Series* series : listed) {
    rows +=
        text("<tr><td>{} <small>{}</small></td><td>{}</td><td class=n>{}</td><td class=n>{}</td>{}</tr>\n",
             report::xml_text(series->id()), report::xml_text(wording.qualifiers(*series)),
             chart_of(*series, history.folder.runs), series->points->size(),
             amount_text(series->trend.levels.back().end, series->cost),
             moved ? "<td>" + moves_cell(*series) + "</td>" : "");
  }
  std::vector<report::Column> columns{
      {"series"}, {"from the first run to the last"}, {"runs", true}, {"latest level", true}};
  if (moved) columns.push_back({"moves"});
  return rows.empty() ? "" : html::table(columns, rows, "trends");
}

}  // namespace

std::string history_html(const History& history) {
  const Wording wording(history);
  const std::string title = "History: " + wording.headline();
  return html::document(
      title, text("<b>{}</b>{}", report::xml_text(title), html::paragraph(join(wording.summary(), " "))),
      {{"moved", "Series that moved",
        "The largest move first. An upright mark is the first run after a step, and a slanted one is a "
        "drift. "
        "Red costs more, and green less. Each chart has its own scale, and an outlier ends at its edge.",
        series_table(history, wording, true)},
       {"steps", "Steps", "", html::table(wording.change_sheet(), "wrapped")},
       {"drifts", "Drifts", "", html::table(wording.drift_sheet(), "wrapped")},
       {"skipped", "Files not used", "", html::table(wording.skipped_sheet(), "wrapped")},
       {"steady", "Other series", "", series_table(history, wording, false)}});
}

}  // namespace lb::history
