#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "cloud/format/scan.hpp"

namespace lb::format {

// In the order in which they are tried. A comma comes last, since it may also be a decimal mark.
constexpr std::array<char, 5> kTableSeparators{';', '|', '\t', ' ', ','};

// A line that names the columns.
struct TableHeader {
  std::string_view line;
  char separator = ' ';
  size_t width = 0;
  std::array<size_t, 3> axes{0, 1, 2};
};

// Nothing unless the line, which may be a comment, names all of x, y and z. `lines` has just read it.
std::optional<TableHeader> parse_table_header(std::string_view line, const Lines& lines);

bool names_an_axis(std::string_view cell);

}  // namespace lb::format
