#pragma once

#include <vector>

#include "conform/case_sweep.hpp"
#include "conform/findings.hpp"
#include "conform/planner.hpp"

namespace lb::conform {

// Checks the subjects, which are all for the workers' device, on the edge cases that they accept.
// Failures are said as they are found.
Findings examine(const std::vector<Subject>& subjects, const WorkerSource& start_worker,
                 report::Progress& progress);

}  // namespace lb::conform
