#pragma once

#include <string>

#include "report/runs.hpp"

namespace lb::report {

// One page that needs no network.
std::string html_report(const Runs& runs);
// Short enough for a comment on a pull request.
std::string markdown_report(const Runs& runs);
// A row for each result of each run.
std::string csv_report(const Runs& runs);
// Its failures and errors are those for which `run` ends with status 3, and a run with no results.
std::string junit_report(const Runs& runs);
// The Bencher Metric Format: version 0 with the latencies, and version 1 with every cost. Both throw
// InputError for more than one run.
std::string bencher_report(const Runs& runs);
std::string bencher_v1_report(const Runs& runs);

}  // namespace lb::report
