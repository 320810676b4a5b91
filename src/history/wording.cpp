#include "history/wording.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "report/provenance.hpp"
#include "stats/matching.hpp"

namespace lb::history {
namespace {

std::string counted(size_t count, const std::string& noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string conditions_text(const Environment& environment) {
  const DeviceInfo& device = environment.device;
  return text("{} ({}, {} timing)", device.name, stats::processors_text(device), name_of(environment.timing));
}

std::string joined_phrases(std::vector<std::string> phrases, std::string_view separator) {
  std::erase(phrases, "");
  return join(phrases, separator);
}

report::Sheet sheet_of_moves(const std::string& when) {
  return {{{when}, {"series"}, {"before", true}, {"after", true}, {"change", true}, {"note"}}};
}

}  // namespace

std::string amount_text(double value, Cost cost) {
  return is_time(cost) ? (value > 0 ? report::microseconds_cell(value) : "0") + " us"
                       : text("{:.0f} B", value);
}

std::string change_text(const Move& move) {
  return move.before > 0 ? report::signed_percent(move.ratio()) : "new";
}

std::string run_text(const Run& run) {
  const Environment& environment = run.environment;
  std::vector<std::string> parts{environment.date, run.name};
  if (!environment.commit.empty()) parts.push_back("commit " + environment.commit);
  if (!environment.labels.empty()) parts.push_back(report::labels_text(environment));
  return join(parts, ", ");
}

Wording::Wording(const History& history) : history_(history) {
  for (const Run& run : history.folder.runs) {
    const std::string device = conditions_text(run.environment);
    if (std::ranges::count(devices_, device) == 0) devices_.push_back(device);
  }
}

std::string Wording::qualifiers(const Series& series) const {
  const Subject& subject = series.subject();
  return joined_phrases(
      {series.cost == Cost::time_us ? "" : subject.config,
       devices_.size() > 1 ? conditions_text(series.at(0).run->environment) : "",
       series.has_other_inputs ? text("input {:08x} of {} rows", subject.input >> 32, subject.rows) : ""},
      "; ");
}

std::vector<std::string> Wording::row_of(std::string when, const Finding& finding) const {
  const auto& [series, move] = finding;
  const std::string &before = series->subject(move.from).config, &after = series->subject(move.to).config;
  return {
      std::move(when),
      series->id(),
      amount_text(move.before, series->cost),
      amount_text(move.after, series->cost),
      change_text(move),
      joined_phrases(
          {before == after ? "" : text("configuration {} -> {}", before, after), qualifiers(*series)}, "; ")};
}

report::Sheet Wording::change_sheet() const {
  report::Sheet sheet = sheet_of_moves("first run after the step");
  for (const Finding& step : history_.changes) sheet.rows.push_back(row_of(run_text(step.to()), step));
  return sheet;
}

report::Sheet Wording::drift_sheet() const {
  report::Sheet sheet = sheet_of_moves("drift");
  for (const Finding& drift : history_.drifts) {
    sheet.rows.push_back(row_of(text("{} to {}, {} runs", drift.from().environment.date,
                                     drift.to().environment.date, drift.move.to - drift.move.from + 1),
                                drift));
  }
  return sheet;
}

report::Sheet Wording::skipped_sheet() const {
  report::Sheet sheet{{{"file"}, {"why it was not used"}}};
  for (const auto& [name, reason] : history_.folder.skipped) sheet.rows.push_back({name, reason});
  return sheet;
}

std::string Wording::headline() const {
  return text("{} and {}", counted(history_.changes.size(), "step"),
              counted(history_.drifts.size(), "drift"));
}

std::vector<std::string> Wording::summary() const {
  const std::vector<Run>& runs = history_.folder.runs;
  std::vector<std::string> sentences{text("{} series from {}, {} to {}, on {}. Minimum effect {:g}%.",
                                          history_.series.size(), counted(runs.size(), "run"),
                                          runs.front().environment.date, runs.back().environment.date,
                                          join(devices_, " and "), 100 * history_.min_effect)};
  const auto [disturbed, unchecked, failed] = history_.left_out;
  if (disturbed + unchecked + failed > 0) {
    sentences.push_back(
        text("Times left out: {} disturbed, {} unchecked, {} failed.", disturbed, unchecked, failed));
  }
  const auto brief = std::ranges::count_if(history_.series, [](const Series& series) {
    return is_time(series.cost) && series.points->size() < kFewestRuns;
  });
  if (brief > 0) {
    sentences.push_back(
        text("Too short to judge, with fewer than {} runs: {} series of times.", kFewestRuns, brief));
  }
  return sentences;
}

}  // namespace lb::history
