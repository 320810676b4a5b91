#pragma once

#include <string>
#include <vector>

#include "run/batches.hpp"

namespace lb::cli {

// A line for each of the batches' clouds that is read from files, since ids name only the cloud.
std::string cloud_files_text(const Sweep& sweep, const std::vector<run::Batch>& batches);

}  // namespace lb::cli
