#pragma once

#include <string>
#include <vector>

#include "core/file_claims.hpp"
#include "report/progress.hpp"
#include "worker/worker.hpp"

namespace lb::cli {

inline constexpr const char* kDefaultFailures = "latticebench-failures";

// Prints one line for a shell that runs this result alone, in its configuration.
void say_reproducer(const worker::Setup& setup, const Result& result, double timeout_seconds,
                    report::Progress& progress);

// `root`, and what earlier failures of the sweep's cases left there.
void claim_failures(FileClaims& claims, const Sweep& sweep, const std::string& root);

// Saves up to `limit` of the failures as case folders under `root`, as many different variants as it can.
// An earlier case of the same result is replaced only by a whole one, and only if nobody added an array to
// it.
void save_failures(worker::Worker& worker, const worker::Setup& setup, const std::vector<Result>& results,
                   const std::string& root, int limit, report::Progress& progress);

}  // namespace lb::cli
