#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "report/escape.hpp"
#include "report/html/pictures.hpp"

namespace lb::report::html {
namespace {

// Times of the winner's time; the style sheet has a shade h0 to h6 for each step.
constexpr double kShadeSteps[] = {1.0, 1.1, 1.25, 1.5, 2, 4};

// Of a variant's configurations, a failure shows before any time.
const Result* shown_result(const Contest& contest, const std::string& variant) {
  const Result* shown = nullptr;
  const auto rank = [](const Result* result) {
    return std::tuple(result->status == Status::passed, result->status == Status::unchecked,
                      contest_us(*result));
  };
  for (const Result* result : contest.entrants) {
    if (result->variant != variant || result->status == Status::unsupported) continue;
    if (shown == nullptr || rank(result) < rank(shown)) shown = result;
  }
  return shown;
}

Html heat_cell(const Contest& contest, const Result* result) {
  if (result == nullptr) return "<td></td>";
  if (result->status == Status::unchecked) return "<td>unchecked</td>";
  if (result->status != Status::passed) {
    return text("<td class=bad title=\"{}\">{}</td>", xml_text(result->reason), name_of(result->status));
  }
  if (result->disturbed) return "<td>disturbed</td>";
  if (contest_us(*result) == 0 || contest.winner->disturbed) return "<td>passed</td>";
  const double ratio = contest_us(*result) / contest_us(*contest.winner);
  const auto shade = std::ranges::lower_bound(kShadeSteps, ratio) - std::begin(kShadeSteps);
  return text("<td class=h{} title=\"{} µs {}\">{:.{}f}</td>", shade, figure(contest_us(*result)),
              xml_text(result->config), ratio, ratio < 10 ? 2 : 0);
}

Html heat_table(const std::vector<Contest>& contests) {
  const std::vector<std::string> variants = variants_by_wins(contests);
  std::vector<Column> columns{{"case"}};
  for (const std::string& variant : variants) columns.push_back({variant, true});
  Html rows;
  for (const Contest& contest : contests) {
    rows += "<tr><td>" + xml_text(contest.case_id) + "</td>";
    for (const std::string& variant : variants) rows += heat_cell(contest, shown_result(contest, variant));
    rows += "</tr>\n";
  }
  return table(columns, rows, "heat");
}

}  // namespace

// Operators and passes have variants of their own, so one map for all would be mostly blank.
Html heat_maps(const std::vector<Contest>& contests) {
  std::map<std::pair<Op, Pass>, std::vector<Contest>> groups;
  for (const Contest& contest : contests) {
    const Layer& layer = contest.entrants.front()->layer;
    if (!contest.is_uncovered()) groups[{layer.op, layer.pass}].push_back(contest);
  }
  std::vector<Panel> panels;
  panels.reserve(groups.size());
  for (const auto& [kind, members] : groups) {
    panels.push_back({text("{}, {}", name_of(kind.first), name_of(kind.second)), heat_table(members)});
  }
  return chooser(panels);
}

}  // namespace lb::report::html
