#include "report/comparison_report.hpp"

#include "core/text.hpp"
#include "report/markdown_pieces.hpp"
#include "report/provenance.hpp"
#include "report/verdict_lines.hpp"

namespace lb::report {
namespace {

// The last column is the remark.
Sheet verdict_sheet(const stats::Comparison& comparison, const Judgements& lines) {
  const bool calibrates = comparison.method == stats::Method::calibration;
  Sheet sheet{{{"verdict"},
               {"case"},
               {"base", true},
               {"new", true},
               {"change", true},
               {"interval", true},
               {count_title(comparison), true}}};
  if (calibrates) sheet.columns.insert(sheet.columns.end(), {{"noise", true}, {"detectable", true}});
  sheet.columns.push_back({"note"});
  for (const stats::Judgement* one : lines) {
    const VerdictCells cells = cells_of(*one);
    std::vector<std::string> row{cells.verdict, one->id,        cells.base, cells.candidate,
                                 cells.change,  cells.interval, cells.count};
    if (calibrates) row.insert(row.end(), {cells.noise, cells.detectable});
    row.push_back(cells.remark);
    sheet.rows.push_back(std::move(row));
  }
  return sheet;
}

std::vector<std::string> setup_of_sides(const stats::Comparison& comparison) {
  const std::string base = setup_text(comparison.base), candidate = setup_text(comparison.candidate);
  std::vector<std::string> lines;
  if (!base.empty()) lines.push_back((base == candidate ? "Both sides: " : "Base: ") + base);
  if (!candidate.empty() && candidate != base) lines.push_back("New: " + candidate);
  return lines;
}

}  // namespace

std::string comparison_text(const stats::Comparison& comparison, bool all) {
  auto [listed, plain] = list_verdict(comparison);
  if (all) listed.insert(listed.end(), plain.begin(), plain.end());
  const Sheet sheet = verdict_sheet(comparison, listed);
  TextTable table({sheet.columns.begin(), sheet.columns.end() - 1});
  for (const auto& row : sheet.rows) table.add_row({row.begin(), row.end() - 1}, row.back());

  std::string page = listed.empty() ? "" : table.render() + "\n";
  page += printable(method_sentence(comparison)) + "\n";
  for (const std::string& side : setup_of_sides(comparison)) page += printable(side) + "\n";
  for (const std::string& note : comparison.notes) page += printable(note) + "\n";
  return page + mean_sentence(comparison) + "\nVerdict: " + verdict_summary(comparison) + "\n";
}

std::string comparison_markdown(const stats::Comparison& comparison) {
  constexpr size_t kNotableBytes = 38'000, kPlainBytes = 12'000, kNoteBytes = 10'000, kSentenceBytes = 1'000;
  constexpr const char* kElsewhere = "the HTML and JSON verdicts have them all";
  const auto [notable, plain] = list_verdict(comparison);
  std::string page =
      text("### Performance: {}\n\n{}\n\n", verdict_summary(comparison), mean_sentence(comparison));
  if (!notable.empty())
    page += markdown_table(verdict_sheet(comparison, notable), kNotableBytes, kElsewhere) + "\n";
  if (!plain.empty()) {
    page += text("<details><summary>{} passed</summary>\n\n{}\n</details>\n\n", plain.size(),
                 markdown_table(verdict_sheet(comparison, plain), kPlainBytes, kElsewhere));
  }
  if (!comparison.notes.empty()) page += markdown_list(comparison.notes, kNoteBytes, kElsewhere) + "\n";
  page += markdown_within(method_sentence(comparison), kSentenceBytes) + "\n";
  for (const std::string& side : setup_of_sides(comparison))
    page += "\n" + markdown_within(side, kSentenceBytes) + "\n";
  return page;
}

}  // namespace lb::report
