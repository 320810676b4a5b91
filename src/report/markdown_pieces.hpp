#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/sheets.hpp"

// Markdown of a bounded length, since GitHub allows a comment 65,536 characters.
namespace lb::report {

// Escaped, and cut to about `most_bytes` if it is then longer.
std::string markdown_within(std::string_view raw, size_t most_bytes);
// Both say how much they left out, and `elsewhere` completes that sentence.
std::string markdown_table(const Sheet& sheet, size_t most_bytes, std::string_view elsewhere);
std::string markdown_list(const std::vector<std::string>& items, size_t most_bytes,
                          std::string_view elsewhere);

}  // namespace lb::report
