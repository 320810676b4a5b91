#pragma once

#include <string>
#include <vector>

#include "run/batches.hpp"

namespace lb::cli {

// What a cloud's reader has to say, where no progress is shown.
void print_note(const std::string& note);

// A line for each of the batches' clouds that is read from files, since ids name only the cloud.
std::string cloud_files_text(const Sweep& sweep, const std::vector<run::Batch>& batches);

}  // namespace lb::cli
