#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lb {

std::string vformat_text(fmt::string_view pattern, fmt::format_args arguments);

// fmt::format behind one compiled entry point. Call this, never fmt's own functions.
template <class... Arguments>
std::string text(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
#if FMT_VERSION >= 100000
  return vformat_text(pattern.get(), fmt::make_format_args(arguments...));
#else  // no get() yet; fmt 12 deprecates this conversion
  return vformat_text(pattern, fmt::make_format_args(arguments...));
#endif
}

std::string join(const std::vector<std::string>& parts, std::string_view separator);

// The whole numbers between the separators; none if anything else is there, or one is out of range.
std::vector<int> separated_numbers(std::string typed, std::string_view separator, int low, int high);

// Of ASCII letters only.
std::string lower_case(std::string_view word);

// Shell-style matching with *, ? and [...]; * also matches a slash.
bool glob_matches(const std::string& pattern, const std::string& candidate);

// The known name that the fewest edits turn `word` into, for "did you mean". An ending that is missing or
// spare counts as one edit.
std::optional<std::string> nearest_name(std::string_view word, const std::vector<std::string>& known);

}  // namespace lb
