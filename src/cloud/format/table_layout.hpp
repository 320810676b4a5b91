#pragma once

#include <array>
#include <optional>

#include "cloud/format/scan.hpp"
#include "cloud/format/table_header.hpp"

namespace lb::format {

struct TableLayout {
  std::optional<TableHeader> header;
  char separator = ' ';
  std::array<size_t, 3> axes{0, 1, 2};
  size_t width = 0;  // of the first row of points
  int64_t titles = 0;
  std::string_view last_title;
};

// Reads titles, comments and the header, and leaves `lines` before the first row of points, or at the end.
TableLayout read_table_layout(Lines& lines);

}  // namespace lb::format
