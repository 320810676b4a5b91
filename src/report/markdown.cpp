#include "core/text.hpp"
#include "report/escape.hpp"
#include "report/formats.hpp"
#include "report/peers.hpp"
#include "report/sheets.hpp"

namespace lb::report {
namespace {

// Four sections and three minor ones stay under the 65,536 characters that GitHub allows a comment.
constexpr size_t kSectionBytes = 13'000, kMinorSectionBytes = 3'000;
constexpr size_t kLongestCell = 300;
constexpr size_t kMostUnfolded = 25;

std::string shortened(const std::string& raw, size_t longest) {
  if (raw.size() <= longest) return markdown_text(raw);
  while (longest > 0 && (raw[longest] & 0xC0) == 0x80) --longest;
  return markdown_text(raw.substr(0, longest)) + "…";
}

std::string pipe_table(const Sheet& sheet, size_t most_bytes) {
  std::string table = "|", rule = "|";
  for (const Column& column : sheet.columns) {
    table += " " + shortened(column.title, kLongestCell) + " |";
    rule += column.numeric ? "--:|" : "---|";
  }
  table += "\n" + rule + "\n";
  for (size_t row = 0; row < sheet.rows.size(); ++row) {
    std::string line = "|";
    for (const std::string& cell : sheet.rows[row]) line += " " + shortened(cell, kLongestCell) + " |";
    if (table.size() + line.size() > most_bytes) {
      return table +
             text("\nAnd {} more; the HTML and CSV reports have them all.\n", sheet.rows.size() - row);
    }
    table += line + "\n";
  }
  return table;
}

std::string markdown_section(const std::string& title, const Sheet& sheet, size_t most_bytes = kSectionBytes,
                             bool may_fold = true) {
  if (sheet.rows.empty()) return "";
  if (!may_fold || sheet.rows.size() <= kMostUnfolded)
    return text("\n#### {}\n\n{}", title, pipe_table(sheet, most_bytes));
  return text("\n<details><summary>{} ({})</summary>\n\n{}\n</details>\n", title, sheet.rows.size(),
              pipe_table(sheet, most_bytes));
}

}  // namespace

std::string markdown_report(const Runs& runs) {
  constexpr size_t kLongestSentence = 600;
  const ResultFile& file = runs.back().file;
  std::string page = text("### latticebench, {}\n\n{}\n", tally_sentence(file),
                          shortened(environment_sentence(file.environment), kLongestSentence));
  page += markdown_section("Failures", failure_sheet(runs), kSectionBytes, false);
  if (runs.size() > 1) {
    const std::vector<TimeChange> changes = changes_of(runs);
    page += "\n" + shortened(change_sentence(runs, changes), kLongestSentence) + "\n";
    page += markdown_section("Before and after, the largest change first", change_sheet(runs, changes));
  }
  const PeerSheets peers = peer_sheets(file.results);
  page += markdown_section("Speed-up over the fastest peer", peers.summary, kMinorSectionBytes);
  page += markdown_section("Networks", network_sheet(file));
  const std::vector<Contest> contests = contests_of(file);
  page += markdown_section("Winners", winner_sheet(contests));
  page += markdown_section("Timed without a check", unchecked_sheet(contests), kMinorSectionBytes);
  return page + markdown_section("Declared roundings", rounding_sheet(file), kMinorSectionBytes);
}

}  // namespace lb::report
