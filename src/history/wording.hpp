#pragma once

#include "history/history.hpp"
#include "report/sheets.hpp"

// The tables and sentences that the formats for people share. Nothing here is escaped yet.
namespace lb::history {

// "12.3 us" or "4096 B"
std::string amount_text(double value, Cost cost);
// "+10.2%", or "new" for a cost that was 0.
std::string change_text(const Move& move);
// Its date, file, commit and labels.
std::string run_text(const Run& run);

class Wording {
 public:
  explicit Wording(const History& history);

  // What tells it from other series of its id: the configuration, the device and the input.
  std::string qualifiers(const Series& series) const;
  // The first column names the first run after each step.
  report::Sheet change_sheet() const;
  report::Sheet drift_sheet() const;
  report::Sheet skipped_sheet() const;
  // "2 steps and 1 drift"
  std::string headline() const;
  // What was read, and what was left out.
  std::vector<std::string> summary() const;

 private:
  std::vector<std::string> row_of(std::string when, const Finding& finding) const;

  const History& history_;
  std::vector<std::string> devices_;
};

}  // namespace lb::history
