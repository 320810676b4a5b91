#include <algorithm>
#include <cmath>
#include <limits>

#include "cloud/format/readers.hpp"
#include "cloud/format/records.hpp"
#include "cloud/format/scan.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

// Leica's PTX. Each scan is its columns, its rows, the scanner's position and three axes, a 4x4 matrix, and
// then a line for every cell of its grid.
namespace lb::format {
namespace {

// The matrix's rows: where x, y and z point, and then the translation.
using PtxPlacement = std::array<Point, 4>;

Words ptx_header_line(Lines& lines, size_t values, std::string_view what) {
  Words words;
  lines.next_words(words);
  if (words.size() == values) return words;
  if (lines.done()) throw InputError("the file is cut off inside a scan's header");
  lines.refuse(text("a scan's header needs {} here, but the line has {} values", what, words.size()));
}

PtxPlacement read_ptx_placement(Lines& lines) {
  constexpr double kRounding = 1e-6;
  // The matrix alone places the points: it includes the scanner's pose, in the frame of the export.
  for (int line = 0; line < 4; ++line) ptx_header_line(lines, 3, "the scanner's position or an axis");
  PtxPlacement placement{};
  for (Point& row : placement) {
    const Words words = ptx_header_line(lines, 4, "a row of its 4x4 matrix");
    row = {lines.number(words[0]), lines.number(words[1]), lines.number(words[2])};
    if (std::abs(lines.number(words[3]) - (&row == &placement.back() ? 1 : 0)) > kRounding) {
      lines.refuse("the matrix's last column must be 0, 0, 0, 1, with the translation in its last row");
    }
  }
  return placement;
}

Point placed_ptx_point(const Point& local, const PtxPlacement& placement) {
  constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
  if (local == Point{}) return {kMissing, kMissing, kMissing};
  Point point{};
  for (int axis = 0; axis < 3; ++axis) {
    point[axis] = local[0] * placement[0][axis] + local[1] * placement[1][axis] +
                  local[2] * placement[2][axis] + placement[3][axis];
  }
  return point;
}

void read_ptx_scan(Lines& lines, int64_t columns, std::vector<Point>& points) {
  const int64_t rows = lines.count(ptx_header_line(lines, 1, "its count of rows")[0]);
  if (std::max(columns, rows) > INT32_MAX) lines.refuse(text("no scan has {} by {} cells", columns, rows));
  const int64_t cells = columns * rows;
  check_point_count(std::ssize(points) + cells);
  const PtxPlacement placement = read_ptx_placement(lines);
  Words words;
  size_t width = 3;
  for (int64_t cell = 0; cell < cells; ++cell) {
    if (!lines.next_words(words)) refuse_cut_off(cells, cell, "points in a scan");
    const auto refuse_short = [&] {
      lines.refuse_short(text("too few values for point {} of the scan's {}", cell + 1, cells));
    };
    if (words.size() < 3) refuse_short();
    const Point local{lines.number(words[0]), lines.number(words[1]), lines.number(words[2])};
    // A line that lost a value would give its intensity as z. Only a missing return may go without colours.
    if (local != Point{}) {
      if (words.size() < width) refuse_short();
      if (words.size() > width && width > 3) lines.refuse("more values than the scan's other points have");
      width = words.size();
    }
    points.push_back(placed_ptx_point(local, placement));
  }
}

}  // namespace

FileCloud read_ptx(std::string_view bytes) {
  FileCloud cloud;
  Lines lines(bytes);
  for (Words words; lines.next_words(words);) {
    const std::optional<int64_t> columns = words.size() == 1 ? parse_count(words[0]) : std::nullopt;
    if (!columns) {
      lines.refuse(cloud.positions.empty() ? "not a Leica PTX scan, which begins with its count of columns"
                                           : "more points than the scan's columns times its rows");
    }
    read_ptx_scan(lines, *columns, cloud.positions);
  }
  return cloud;
}

}  // namespace lb::format
