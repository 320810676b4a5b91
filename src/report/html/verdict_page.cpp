#include <algorithm>
#include <cmath>
#include <functional>

#include "core/text.hpp"
#include "report/comparison_report.hpp"
#include "report/escape.hpp"
#include "report/html/document.hpp"
#include "report/provenance.hpp"
#include "report/verdict_lines.hpp"

namespace lb::report::html {
namespace {

// One logarithmic scale for a table's rows, with no change in the middle.
class IntervalScale {
 public:
  // One threefold slowdown would squeeze every limit against zero, so the scale ends at a few limits.
  IntervalScale(const Judgements& lines, double min_effect) {
    constexpr double kLeastLimits = 2, kMostLimits = 4;
    std::vector<double> limits;
    for (const stats::Judgement* one : lines) {
      if (!has_interval(*one)) continue;
      if (one->change->limit > 1) limits.push_back(std::log(one->change->limit));
      reach_ = std::max({reach_, std::log(one->change->high), -std::log(one->change->low)});
    }
    std::ranges::sort(limits);
    const double usual = limits.empty() ? std::log1p(min_effect) : limits[limits.size() / 2];
    reach_ = std::clamp(1.05 * reach_, kLeastLimits * usual, kMostLimits * usual);
  }

  Html axis() const {
    return svg(kSpan, kRowHeight, "scale",
               svg_text(kInset, 14, signed_percent(std::exp(-reach_)), "start") +
                   svg_text(pixel(1), 14, "0") +
                   svg_text(kSpan - kInset, 14, signed_percent(std::exp(reach_)), "end"));
  }

  Html draw(const stats::Judgement& one, const VerdictCells& cells) const {
    const std::optional<double> ratio = ratio_of(one);
    if (!ratio) return "";
    Html shapes = svg_line(kInset, kMiddle, kSpan - kInset, kMiddle, "grid") + upright(1, "zero");
    std::vector<std::string> tip{cells.change, cells.interval};
    if (one.change && one.change->limit > 1 && std::isfinite(one.change->limit)) {
      shapes += upright(one.change->limit, holds(one.change->limit) ? "limit" : "limit far");
      tip.push_back("limit " + signed_percent(one.change->limit));
    }
    if (has_interval(one))
      shapes += svg_line(pixel(one.change->low), kMiddle, pixel(one.change->high), kMiddle, "interval");
    if (holds(*ratio)) {
      shapes += text(R"(<circle cx="{:.1f}" cy="{}" r="2.5"/>)", pixel(*ratio), kMiddle);
    } else {
      shapes += text(R"(<path class="beyond" d="M{:.1f} {}v10l{} -5z"/>)", pixel(*ratio), kMiddle - 5,
                     *ratio > 1 ? kInset : -kInset);
    }
    std::erase(tip, "");
    return svg(kSpan, kRowHeight, join(tip, ", "), text("<title>{}</title>{}", join(tip, ", "), shapes));
  }

 private:
  static constexpr double kSpan = 280, kRowHeight = 20, kMiddle = kRowHeight / 2, kInset = 8;

  bool holds(double ratio) const { return std::abs(std::log(ratio)) <= reach_; }
  double pixel(double ratio) const {
    return kSpan / 2 + (kSpan / 2 - kInset) * std::clamp(std::log(ratio) / reach_, -1.0, 1.0);
  }
  Html upright(double ratio, const std::string& style) const {
    return svg_line(pixel(ratio), 0, pixel(ratio), kRowHeight, style);
  }

  double reach_ = 0;  // the logarithm of the ratio at the right end
};

// The ratio sorts the cells whose words do not, such as "new".
Html cell_by_ratio(const stats::Judgement& one, const char* style, const Html& content) {
  const std::optional<double> ratio = ratio_of(one);
  return text("<td class=\"{}\" data-key=\"{}\">{}</td>", style, ratio ? text("{:.6g}", *ratio) : "",
              content);
}

Html verdict_table(const stats::Comparison& comparison, const Judgements& lines, const std::string& style) {
  if (lines.empty()) return "";
  const bool calibrates = comparison.method == stats::Method::calibration;
  const IntervalScale scale(lines, comparison.criteria.min_effect);
  std::vector<Column> figures{
      {"change", true}, {"interval", true}, {"base", true}, {"new", true}, {count_title(comparison), true}};
  if (calibrates) figures.insert(figures.end(), {{"noise", true}, {"detectable", true}});
  Html rows;
  for (const stats::Judgement* one : lines) {
    const VerdictCells cells = cells_of(*one);
    rows += text("<tr data-verdict={0}><td>{0}</td><td>{1}{2}</td>", cells.verdict, xml_text(one->id),
                 cells.remark.empty() ? "" : " <small>" + xml_text(cells.remark) + "</small>");
    rows += cell_by_ratio(*one, "drawn", scale.draw(*one, cells)) + cell_by_ratio(*one, "n", cells.change);
    std::vector<std::string> rest{cells.interval, cells.base, cells.candidate, cells.count};
    if (calibrates) rest.insert(rest.end(), {cells.noise, cells.detectable});
    for (const std::string& cell : rest) rows += text("<td class=n>{}</td>", cell);
    rows += "</tr>\n";
  }
  const Html head = headings({{"verdict"}, {"case"}}) + "<th class=\"n drawn\">" + scale.axis() + "</th>" +
                    headings(figures);
  return headed_table(head, rows, "verdict " + style);
}

Sheet sheet_of_sides(const stats::Comparison& comparison) {
  Sheet sheet{{{""}, {"base"}, {"new"}}};
  const auto add = [&](const char* what, auto tell) {
    const std::string base = std::invoke(tell, comparison.base),
                      candidate = std::invoke(tell, comparison.candidate);
    if (!base.empty() || !candidate.empty()) sheet.rows.push_back({what, base, candidate});
  };
  add("labels", labels_text);
  add("plug-ins", [](const Environment& side) { return files_text(side.plugins); });
  add("tuning table", tuning_text);
  add("version", &Environment::version);
  add("commit", &Environment::commit);
  add("build", &Environment::build);
  add("device", [](const Environment& side) { return side.device.name; });
  add("driver", [](const Environment& side) { return side.device.driver; });
  add("CUDA", &Environment::toolkit);
  add("date", &Environment::date);
  return sheet;
}

}  // namespace
}  // namespace lb::report::html

namespace lb::report {

std::string comparison_html(const stats::Comparison& comparison) {
  const auto [notable, plain] = list_verdict(comparison);
  const std::string how_to_read =
      "The bar is the interval and the dot the estimate. The grey line is no change, and the red one the "
      "limit. An arrow or a dashed limit lies past the scale.";
  const html::Html header = text("<p class=overall data-verdict={}>{}</p>\n", name_of(comparison.overall()),
                                 verdict_summary(comparison)) +
                            html::paragraph(method_sentence(comparison));
  const html::Html mean = comparison.geometric_mean
                              ? html::verdict_table(comparison, {&*comparison.geometric_mean}, "brief")
                              : "";
  html::Html notes;
  for (const std::string& note : comparison.notes) notes += html::paragraph(note);
  return html::document(
      verdict_summary(comparison), header,
      {{"findings", "Findings", "The worst first, with each result's lines together. " + how_to_read,
        html::verdict_table(comparison, notable, "")},
       {"mean", "Geometric mean", "", mean.empty() ? html::paragraph(mean_sentence(comparison)) : mean},
       {"notes", "Notes", "", notes},
       {"sides", "What was compared", "", html::table(html::sheet_of_sides(comparison), "brief wrapped")},
       {"passed", "Passed", notable.empty() ? how_to_read : "", html::verdict_table(comparison, plain, "")}});
}

}  // namespace lb::report
