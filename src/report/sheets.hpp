#pragma once

#include <string>
#include <vector>

#include "report/runs.hpp"

// The tables and sentences that the HTML and the Markdown report share. Nothing here is escaped yet.
namespace lb::report {

struct Sheet {
  struct Column {
    std::string title;
    bool numeric = false;
  };
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;
};

// Results that failed or ran out of memory, cases that no variant ran, and failed replays.
Sheet failure_sheet(const Runs& runs);
Sheet winner_sheet(const std::vector<Contest>& contests);
Sheet network_sheet(const ResultFile& file);
Sheet change_sheet(const Runs& runs, const std::vector<TimeChange>& changes);
Sheet result_sheet(const Runs& runs);

// "12 cases: 40 passed, 1 wrong"
std::string tally_sentence(const ResultFile& file);
// The device, the timing mode and the build.
std::string environment_sentence(const Environment& environment);
std::string change_sentence(const Runs& runs, const std::vector<TimeChange>& changes);

// "minkunet on street, fp16 inference"
std::string network_title(const NetworkTotal& network);
// Three digits or more, with no exponent; empty for 0.
std::string figure(double value);

}  // namespace lb::report
