#include "report/comparison_report.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "report/escape.hpp"
#include "report/sheets.hpp"

namespace lb::report {
namespace {

using stats::Comparison;
using stats::Judgement;
using stats::Method;
using stats::Verdict;
using Judgements = std::vector<const Judgement*>;

std::string interval_text(const stats::Change& change) {
  return text("{} to {}", signed_percent(change.low), signed_percent(change.high));
}

std::string verdict_line(const Comparison& comparison) {
  std::vector<std::string> counts;
  for (const std::string& name : names_of(Verdict())) {
    const int count = comparison.count(*from_name<Verdict>(name));
    if (count > 0) counts.push_back(text("{} {}", count, name));
  }
  if (comparison.waived() > 0) counts.push_back(text("{} waived", comparison.waived()));
  return text("{} ({})", name_of(comparison.overall()), counts.empty() ? "no cases" : join(counts, ", "));
}

std::string mean_line(const Comparison& comparison) {
  if (!comparison.geometric_mean) return "No case counts toward a geometric mean.";
  const Judgement& mean = *comparison.geometric_mean;
  return text("Geometric mean: {} ({}), {}.", signed_percent(mean.change->ratio), interval_text(*mean.change),
              name_of(mean.verdict));
}

std::string method_line(const Comparison& comparison) {
  const std::string setting = text(
      "Base {} against new {} on {}, {} timing; minimum effect {:g}% and {:g} us.", comparison.base.commit,
      comparison.candidate.commit, comparison.base.device.name, name_of(comparison.base.timing),
      100 * comparison.criteria.min_effect, comparison.criteria.min_effect_us);
  if (comparison.method == Method::paired) return setting + " Measured in pairs of fresh processes.";
  if (comparison.method == Method::calibration) {
    return setting +
           " Calibration: 'detectable' is the smallest slowdown that four gates of five catch here.";
  }
  return setting + " Stored results are unpaired, so this verdict is weaker than a gate's.";
}

std::string declared_text(const Numerics& numerics) {
  return numerics == Numerics() ? "none stated" : roundings_text(numerics);
}

std::string remark_on(const Judgement& one) {
  std::vector<std::string> parts;
  if (!one.note.empty()) parts.push_back(one.note);
  if (one.waiver) parts.push_back(text("waived until {}: {}", one.waiver->expires, one.waiver->reason));
  if (one.change && one.base_config != one.new_config) {
    parts.push_back(text("configuration {} -> {}", one.base_config, one.new_config));
  }
  if (one.changes_roundings()) {
    parts.push_back(
        text("roundings: {} -> {}", declared_text(one.base_numerics), declared_text(one.new_numerics)));
  }
  return join(parts, "; ");
}

std::vector<Column> verdict_columns(const Comparison& comparison) {
  std::vector<Column> columns{{"verdict"},
                              {"case"},
                              {"base us", true},
                              {"new us", true},
                              {"change", true},
                              {"interval", true},
                              {comparison.method == Method::stored ? "runs" : "pairs", true}};
  if (comparison.method == Method::calibration) {
    columns.insert(columns.end(), {{"noise", true}, {"detectable", true}});
  }
  return columns;
}

std::vector<std::string> verdict_cells(const Judgement& one, size_t columns) {
  std::vector<std::string> cells{one.waiver ? "waived" : name_of(one.verdict), one.id,
                                 microseconds_cell(one.base_us), microseconds_cell(one.new_us)};
  if (one.change) {
    cells.insert(cells.end(), {signed_percent(one.change->ratio), interval_text(*one.change),
                               std::to_string(one.change->count)});
  }
  if (one.sensitivity) {
    cells.push_back(text("{:.1f}%", 100 * one.sensitivity->noise));
    cells.push_back(text("{:.1f}%", 100 * one.sensitivity->detectable));
  }
  cells.resize(columns);
  return cells;
}

struct Listing {
  Judgements notable;  // the worst verdict first, and within it the largest change
  Judgements plain;
};

Listing list_cases(const Comparison& comparison) {
  Listing listing;
  for (const Judgement& one : comparison.cases) {
    const bool is_plain = one.verdict == Verdict::passed && !one.changes_roundings() &&
                          comparison.method != Method::calibration;
    (is_plain ? listing.plain : listing.notable).push_back(&one);
  }
  const auto rank = [](const Judgement* one) {
    const bool by_size = one->change && one->verdict != Verdict::passed;
    return std::tuple(one->waiver.has_value(), one->verdict,
                      by_size ? -std::abs(std::log(one->change->ratio)) : 0);
  };
  std::stable_sort(listing.notable.begin(), listing.notable.end(),
                   [&](const Judgement* a, const Judgement* b) { return rank(a) < rank(b); });
  return listing;
}

// Stops after `budget` bytes, since a comment on a pull request has a limit.
std::string verdicts_in_markdown(const Comparison& comparison, const Judgements& cases, size_t budget) {
  const std::vector<Column> columns = verdict_columns(comparison);
  std::string table = "|";
  std::string rule = "|";
  for (const Column& column : columns) {
    table += " " + column.title + " |";
    rule += column.numeric ? "--:|" : "---|";
  }
  table += " note |\n" + rule + "---|\n";
  for (size_t row = 0; row < cases.size(); ++row) {
    if (table.size() > budget) return table + text("\nAnd {} more.\n", cases.size() - row);
    std::vector<std::string> cells = verdict_cells(*cases[row], columns.size());
    cells.push_back(remark_on(*cases[row]));
    for (std::string& cell : cells) cell = markdown_text(cell);
    table += "| " + join(cells, " | ") + " |\n";
  }
  return table;
}

}  // namespace

std::string comparison_text(const Comparison& comparison, bool all) {
  auto [listed, plain] = list_cases(comparison);
  if (all) listed.insert(listed.end(), plain.begin(), plain.end());
  const std::vector<Column> columns = verdict_columns(comparison);
  TextTable table(columns);
  for (const Judgement* one : listed) table.add_row(verdict_cells(*one, columns.size()), remark_on(*one));

  std::string page = listed.empty() ? "" : table.render() + "\n";
  page += printable(method_line(comparison)) + "\n";
  for (const std::string& note : comparison.notes) page += printable(note) + "\n";
  return page + mean_line(comparison) + "\nVerdict: " + verdict_line(comparison) + "\n";
}

std::string comparison_markdown(const Comparison& comparison) {
  constexpr size_t kNotableBytes = 40'000;
  constexpr size_t kPlainBytes = 15'000;
  const auto [notable, plain] = list_cases(comparison);
  std::string page = text("### Performance: {}\n\n{}\n\n", verdict_line(comparison), mean_line(comparison));
  if (!notable.empty()) page += verdicts_in_markdown(comparison, notable, kNotableBytes) + "\n";
  if (!plain.empty()) {
    page += text("<details><summary>{} passed</summary>\n\n{}\n</details>\n\n", plain.size(),
                 verdicts_in_markdown(comparison, plain, kPlainBytes));
  }
  for (const std::string& note : comparison.notes) page += "- " + markdown_text(note) + "\n";
  return page + (comparison.notes.empty() ? "" : "\n") + markdown_text(method_line(comparison)) + "\n";
}

}  // namespace lb::report
