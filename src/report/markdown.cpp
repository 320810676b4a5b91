#include "core/text.hpp"
#include "report/formats.hpp"
#include "report/markdown_pieces.hpp"
#include "report/network_gains.hpp"
#include "report/network_sheets.hpp"
#include "report/peers.hpp"
#include "report/provenance.hpp"

namespace lb::report {
namespace {

// Three sections, two of networks, six minor ones and three sentences fit in a comment.
constexpr size_t kSectionBytes = 11'000, kNetworkSectionBytes = 6'000, kMinorSectionBytes = 2'500;
constexpr size_t kLongestSentence = 600;
constexpr size_t kMostUnfolded = 25;
constexpr const char* kInOtherReports = "the HTML and CSV reports have them all";

std::string markdown_section(const std::string& title, const Sheet& sheet, size_t most_bytes = kSectionBytes,
                             bool may_fold = true) {
  if (sheet.rows.empty()) return "";
  const std::string table = markdown_table(sheet, most_bytes, kInOtherReports);
  if (!may_fold || sheet.rows.size() <= kMostUnfolded) return text("\n#### {}\n\n{}", title, table);
  return text("\n<details><summary>{} ({})</summary>\n\n{}\n</details>\n", title, sheet.rows.size(), table);
}

std::string markdown_sentence(const std::string& sentence) {
  return sentence.empty() ? "" : "\n" + markdown_within(sentence, kLongestSentence) + "\n";
}

std::string markdown_of_networks(const Runs& runs) {
  if (runs.back().file.networks.empty()) return "";
  const NetworkGains gains = network_gains(runs);
  return text("{}\n{}\n{}\n{}",
              markdown_section("Networks", network_sheet(runs.back().file), kNetworkSectionBytes, false),
              kNetworkSheetMethod, markdown_section("Gains", gains.sheet, kNetworkSectionBytes, false),
              markdown_list(gains.notes, kMinorSectionBytes, kInOtherReports));
}

}  // namespace

std::string markdown_report(const Runs& runs) {
  const ResultFile& file = runs.back().file;
  std::string page = text("### latticebench, {}\n", tally_sentence(file));
  page += markdown_sentence(environment_sentence(file.environment)) +
          markdown_sentence(provenance_sentence(file));
  page += markdown_section("Failures", failure_sheet(runs), kSectionBytes, false);
  page += markdown_of_networks(runs);
  if (runs.size() > 1) {
    const std::vector<TimeChange> changes = changes_of(runs);
    page += markdown_sentence(change_sentence(runs, changes));
    page += markdown_section("Before and after, the largest change first", change_sheet(runs, changes));
  }
  page += markdown_section("Speed-up over the fastest peer", peer_sheets(file.results).summary,
                           kMinorSectionBytes);
  page += markdown_section("Disturbed by other work", disturbed_sheet(runs), kMinorSectionBytes);
  const std::vector<Contest> contests = contests_of(file);
  page += markdown_section("Winners", winner_sheet(contests));
  page += markdown_section("Timed without a check", unchecked_sheet(contests), kMinorSectionBytes);
  page += markdown_section("Declared roundings", rounding_sheet(file), kMinorSectionBytes);
  return page + markdown_section("Provenance", provenance_sheet(runs), kMinorSectionBytes);
}

}  // namespace lb::report
