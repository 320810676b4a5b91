#pragma once

#include <string>
#include <vector>

#include "report/progress.hpp"
#include "runner/worker.hpp"

namespace lb::cli {

// Wrong, crashed or timed out.
bool is_failure(const Result& result);

// Prints one line for a shell that runs this result alone, in its configuration.
void say_reproducer(const runner::Setup& setup, const Result& result, double timeout_seconds,
                    report::Progress& progress);

// Saves up to `limit` of the failures as case folders under `root`, as many different variants as it can.
void save_failures(runner::Worker& worker, const runner::Setup& setup, const std::vector<Result>& results,
                   const std::string& root, int limit, report::Progress& progress);

}  // namespace lb::cli
