#pragma once

#include "history/history.hpp"
#include "report/html/markup.hpp"

namespace lb::history {

// A line through the series' values, with its levels, steps and drifts. All charts share the folder's runs as
// their horizontal axis. Its size is bounded however many runs there are.
report::html::Html chart_of(const Series& series, const std::vector<Run>& runs);

}  // namespace lb::history
