#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stats/comparison.hpp"

// Whether two measurements may be compared at all.
namespace lb::stats {

// "132 multiprocessors"
std::string processors_text(const DeviceInfo& device);

// In any order. Machines may hold the same files under other names.
bool have_same_contents(const std::vector<SourceFile>& first, const std::vector<SourceFile>& second);

// Why times from these two cannot be compared: another device or timing mode.
std::optional<std::string> conditions_differ(const Environment& first, const Environment& second);

// Differences that a comparison is allowed to have, but that may explain it.
std::vector<std::string> environment_notes(const Environment& base, const Environment& candidate);

// Throws InputError if two passed results of one id had other layers or coordinates.
void require_same_input(const Result& first, const Result& second);

// What the statuses of one id alone decide; a side that lacks it is null. `inconclusive` means that both
// passed and times must decide. Nothing if neither side can run it.
std::optional<Judgement> judge_statuses(const Result* base, const Result* candidate);

// "crashed: segmentation fault"
std::string status_text(const Result& result);

}  // namespace lb::stats
