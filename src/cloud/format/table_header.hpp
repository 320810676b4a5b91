#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "cloud/file_reading.hpp"
#include "cloud/format/scan.hpp"

namespace lb::format {

// In the order in which they are tried. A comma comes last, since it may also be a decimal mark.
constexpr std::array<char, 5> kTableSeparators{';', '|', '\t', ' ', ','};

// A line that names the columns.
struct TableHeader {
  std::string_view line;
  char separator = ' ';
  size_t width = 0;
  FieldPlaces fields;
};

// Nothing unless the line, which may be a comment, names all of x, y and z. `lines` has just read it.
std::optional<TableHeader> parse_table_header(std::string_view line, const Lines& lines);

bool names_an_axis(std::string_view cell);
bool names_a_batch(std::string_view cell);
bool names_an_index(std::string_view cell);

}  // namespace lb::format
