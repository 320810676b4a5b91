#pragma once

#include <optional>
#include <string_view>

#include "cloud/format/scan.hpp"

// The cells of a text table, as people and spreadsheets write them.
namespace lb::format {

// A space as the separator stands for any run of blanks. Cells lose their quotes and outer blanks, and
// empty ones at the end are dropped. Returns false if the line ends inside quotes.
bool split_cells(std::string_view line, char separator, Words& cells);

// Whether the line holds nothing but blanks, separators and quotes.
bool is_empty_row(std::string_view line);
bool is_comment(std::string_view line);
std::string_view without_comment_marks(std::string_view comment);
// Empty, NA and their like.
bool is_missing(std::string_view cell);

// A number with this decimal mark, '.' or ','. The other mark, spaces and apostrophes may group thousands.
std::optional<double> parse_cell(std::string_view cell, char decimal_mark);

}  // namespace lb::format
