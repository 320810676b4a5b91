#include "core/text.hpp"
#include "history/formats.hpp"
#include "history/wording.hpp"
#include "report/escape.hpp"
#include "report/markdown_pieces.hpp"

namespace lb::history {
namespace {

// The first cell heads the rows that share it, and the last is a remark.
std::string grouped_table(const std::string& lead, const report::Sheet& sheet) {
  if (sheet.rows.empty()) return "";
  report::TextTable table({sheet.columns.begin() + 1, sheet.columns.end() - 1});
  const std::string* heading = nullptr;
  for (const std::vector<std::string>& row : sheet.rows) {
    if (heading == nullptr || *heading != row.front()) table.add_heading(lead + row.front());
    heading = &row.front();
    table.add_row({row.begin() + 1, row.end() - 1}, row.back());
  }
  return table.render() + "\n";
}

std::string markdown_section(const std::string& title, const report::Sheet& sheet) {
  constexpr size_t kMostBytes = 18'000;  // three stay within the limit of a comment
  if (sheet.rows.empty()) return "";
  return text("\n#### {}\n\n{}", title,
              report::markdown_table(sheet, kMostBytes, "the other formats have them all"));
}

}  // namespace

std::string history_text(const History& history) {
  const Wording wording(history);
  std::string page =
      grouped_table("Step at ", wording.change_sheet()) + grouped_table("Drift from ", wording.drift_sheet());
  for (const auto& [name, reason] : history.folder.skipped) {
    page += report::printable(text("Not used: {}: {}", name, reason)) + "\n";
  }
  for (const std::string& sentence : wording.summary()) page += report::printable(sentence) + "\n";
  return page + "History: " + wording.headline() + "\n";
}

std::string history_markdown(const History& history) {
  const Wording wording(history);
  return text("### History: {}\n\n{}\n{}{}{}", wording.headline(),
              report::markdown_text(join(wording.summary(), " ")),
              markdown_section("Steps", wording.change_sheet()),
              markdown_section("Drifts", wording.drift_sheet()),
              markdown_section("Files not used", wording.skipped_sheet()));
}

}  // namespace lb::history
