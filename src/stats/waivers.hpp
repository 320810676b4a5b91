#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "stats/comparison.hpp"

namespace lb::stats {

// Throws InputError, naming the file, the entry and the cause.
std::vector<Waiver> read_waivers(const std::filesystem::path& path);

// YYYY-MM-DD.
std::string today_in_utc();

// Marks the cases that a waiver excuses, and notes the waivers that have expired or match nothing.
void apply_waivers(Comparison& comparison);

}  // namespace lb::stats
