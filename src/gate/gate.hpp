#pragma once

#include "gate/options.hpp"
#include "report/progress.hpp"

namespace lb::gate {

// Checks each build's outputs once, then times the builds against each other in pairs of fresh processes
// until every case is decided or has had all its pairs. Throws InputError for the user's mistakes, and if the
// builds have another device or input.
stats::Comparison run_gate(GateOptions options, report::Progress& progress);

}  // namespace lb::gate
