#pragma once

#include <filesystem>
#include <vector>

#include "stats/comparison.hpp"

// Judges stored results. They are unpaired, so the verdict is weaker than a gate's.
namespace lb::stats {

// The file itself, or every .json file in a folder. Throws InputError if there is none.
std::vector<std::filesystem::path> run_files(const std::filesystem::path& file_or_folder);
// Reads those. Throws InputError, also if they are not repeats of one run.
std::vector<ResultFile> read_runs(const std::filesystem::path& file_or_folder);

// Each side has at least one run. Throws InputError for another device, input or timing mode, and for a run
// with unchecked results or with none.
Comparison compare_runs(const std::vector<ResultFile>& base, const std::vector<ResultFile>& candidate,
                        const Criteria& criteria = {});

}  // namespace lb::stats
