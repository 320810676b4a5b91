#pragma once

#include <filesystem>
#include <vector>

#include "stats/comparison.hpp"

// Judges stored results. They are unpaired, so the verdict is weaker than a gate's.
namespace lb::stats {

// A result file, or every .json file in a folder. Throws InputError, also if they are not repeats of one run.
std::vector<ResultFile> read_runs(const std::filesystem::path& file_or_folder);

// Each side has at least one run. Throws InputError for another device, input or timing mode.
Comparison compare_runs(const std::vector<ResultFile>& base, const std::vector<ResultFile>& candidate,
                        const Criteria& criteria = {});

}  // namespace lb::stats
