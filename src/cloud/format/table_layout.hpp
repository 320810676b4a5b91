#pragma once

#include <array>
#include <optional>

#include "cloud/format/scan.hpp"
#include "cloud/format/table_header.hpp"

namespace lb::format {

struct TableLayout {
  std::optional<TableHeader> header;
  char separator = ' ';
  FieldPlaces fields;
  bool is_named = false;  // by a header or by the user; otherwise the numbers may move the fields
  bool has_numbered_header = false;
  size_t width = 0;  // of the first row of points
  int64_t titles = 0;
  std::string_view last_title;
};

// Reads titles, comments and the header, and leaves `lines` before the first row of points, or at the end.
TableLayout read_table_layout(Lines& lines, const FileReading& reading);

}  // namespace lb::format
