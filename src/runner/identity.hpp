#pragma once

#include <string>

#include "runner/journal.hpp"
#include "runner/supervisor.hpp"

namespace lb::runner {

// `input_digest` stands for the contents of the clouds.
RunIdentity identity_of(const RunOptions& options, const Greeting& greeting, const std::string& input_digest);

}  // namespace lb::runner
