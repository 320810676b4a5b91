#pragma once

#include <string>
#include <vector>

#include "report/runs.hpp"
#include "report/table.hpp"

// The tables and sentences that the HTML and the Markdown report share. Nothing here is escaped yet.
namespace lb::report {

struct Sheet {
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;
};

Sheet without_empty_columns(Sheet sheet);

inline constexpr const char* kDisturbedRemark =
    "disturbed: other work took the device, so its times may be false";

// Results that failed or ran out of memory, cases that no variant ran, failed replays, and runs with no
// result.
Sheet failure_sheet(const Runs& runs);
Sheet winner_sheet(const std::vector<Contest>& contests);
// The fastest result of each case that was timed without a check.
Sheet unchecked_sheet(const std::vector<Contest>& contests);
// A row for each variant and set of roundings that it declared.
Sheet rounding_sheet(const ResultFile& file);
// The results and replays whose times may be false.
Sheet disturbed_sheet(const Runs& runs);
// A row for each label, plug-in, tuning table and file behind a cloud.
Sheet provenance_sheet(const Runs& runs);
// Of many runs it shows the first and the last few.
Sheet change_sheet(const Runs& runs, const std::vector<TimeChange>& changes);
Sheet result_sheet(const Runs& runs);

// "40 passed, 1 wrong", and "; 2 disturbed" if any was
std::string status_counts(const std::vector<Result>& results);
// "12 cases: 40 passed, 1 wrong"
std::string tally_sentence(const ResultFile& file);
// The device, the timing mode and the build.
std::string environment_sentence(const Environment& environment);
std::string change_sentence(const Runs& runs, const std::vector<TimeChange>& changes);

// "minkunet on street, fp16 inference"
std::string network_title(const NetworkTotal& network);
// "+2.5%" for 1.025
std::string signed_percent(double ratio);
// With two decimals below 100 and one above; empty for 0.
std::string microseconds_cell(double us);
// Three digits or more, with no exponent; empty for 0.
std::string figure(double value);

}  // namespace lb::report
