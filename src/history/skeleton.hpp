#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

// From night to night, the text of a result differs only in its measurements. With each of them replaced by
// 1, it is the same skeleton every night, which the slow and strict reader needs to see only once.
namespace lb::history {

struct Skeleton {
  std::string json;
  std::optional<double> median_us, schedule_us, pack_us;  // those that were replaced
};

// Calls `take` for each result, and gives the rest of the file, with an empty list of results.
// Throws InputError at anything but plain JSON. Strings and the rest are left for the strict reader to check.
std::string strip_results(const std::string& file, const std::function<void(const Skeleton&)>& take);

}  // namespace lb::history
