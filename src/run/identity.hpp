#pragma once

#include <string>

#include "run/journal.hpp"
#include "run/supervisor.hpp"

namespace lb::run {

// `input_digest` stands for the contents of the clouds.
RunIdentity identity_of(const RunOptions& options, const worker::Greeting& greeting,
                        const std::string& input_digest);

}  // namespace lb::run
