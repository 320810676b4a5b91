#include <iconv.h>

#include <algorithm>
#include <limits>

#include "cloud/format/readers.hpp"
#include "cloud/format/records.hpp"
#include "cloud/format/table_cells.hpp"
#include "cloud/format/table_layout.hpp"
#include "cloud/format/table_points.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

// The rows below the header, split into cells.
class TableRows {
 public:
  TableRows(const Lines& lines, const TableLayout& layout) : lines_(lines), layout_(layout) {}

  bool next() {
    while (!lines_.done()) {
      const std::string_view from_here = lines_.rest();
      const std::string_view line = lines_.next();
      if (is_empty_row(line) || is_comment(line) || (layout_.header && line == layout_.header->line))
        continue;
      is_unfinished_ = line.size() == from_here.size();
      if (!split_cells(line, layout_.separator, cells_)) join_quoted_lines(from_here);
      return true;
    }
    return false;
  }

  const Words& cells() const { return cells_; }
  const Lines& lines() const { return lines_; }
  std::string_view cell(size_t place) const {
    return place < cells_.size() ? cells_[place] : std::string_view();
  }
  std::string_view axis(int axis) const { return cell(layout_.fields.axes[axis]); }
  // Whether this is the last row and has no line end.
  bool is_unfinished() const { return is_unfinished_; }

 private:
  // A quoted cell may hold line ends.
  void join_quoted_lines(std::string_view from_here) {
    constexpr int kMostLines = 100;
    const Lines opened = lines_;
    for (int joined = 0; joined < kMostLines && !lines_.done(); ++joined) {
      const std::string_view line = lines_.next();
      const size_t length = line.data() + line.size() - from_here.data();
      if (split_cells(from_here.substr(0, length), layout_.separator, cells_)) return;
    }
    opened.refuse("a quote is never closed");
  }

  Lines lines_;
  const TableLayout& layout_;
  Words cells_;
  bool is_unfinished_ = false;
};

// The first coordinate that reads one way only decides for the file.
char find_decimal_mark(const Lines& lines, const TableLayout& layout) {
  if (lines.rest().find(layout.separator == ',' ? '"' : ',') == std::string_view::npos) return '.';
  std::optional<Lines> doubted_line;
  std::string_view doubted;
  for (TableRows rows(lines, layout); rows.next();) {
    for (int axis = 0; axis < 3; ++axis) {
      const std::string_view cell = rows.axis(axis);
      const bool with_point = parse_cell(cell, '.').has_value(),
                 with_comma = parse_cell(cell, ',').has_value();
      if (with_point != with_comma) return with_point ? '.' : ',';
      if (with_point && !doubted_line && cell.find(',') != std::string_view::npos) {
        doubted_line = rows.lines();
        doubted = cell;
      }
    }
  }
  if (!doubted_line) return '.';
  // Spreadsheets separate with semicolons exactly where the comma is the decimal mark.
  if (layout.separator == ';') return ',';
  doubted_line->refuse(
      text("the comma in {} may mark decimals or thousands; write decimal points, or "
           "separate the columns with semicolons for decimal commas",
           excerpt(doubted)));
}

void check_row_width(const TableRows& rows, const TableLayout& layout) {
  const size_t width = rows.cells().size();
  if (width < layout.width && rows.is_unfinished() && !layout.header) {
    rows.lines().refuse(kCutOffInLine);
  }
  const bool lacks_axis = width <= *std::max_element(layout.fields.axes.begin(), layout.fields.axes.end());
  if (lacks_axis && rows.is_unfinished()) rows.lines().refuse(kCutOffInLine);
  const size_t named = layout.header ? std::max(layout.header->width, layout.width) : width;
  // With blanks as the separator a lost value leaves no gap, and shifts the columns after it.
  if (width > named || (layout.separator == ' ' && (width < layout.width || lacks_axis))) {
    rows.lines().refuse(text("{} values where {} are expected", width, std::max<size_t>(layout.width, 3)));
  }
}

// A footer would otherwise count as a point.
void check_row_is_no_footer(const TableRows& rows) {
  constexpr std::array kSummaries{"total",  "sum", "mean", "average", "avg",
                                  "median", "min", "max",  "std",     "count"};
  const std::string_view label = rows.cells().empty() ? "" : rows.cells()[0];
  if (label.empty() || is_digit(label.back())) return;
  const std::string word = lower_case(label.substr(0, label.find(':')));
  const bool has_no_axis = rows.axis(0).empty() && rows.axis(1).empty() && rows.axis(2).empty();
  if (has_no_axis || std::ranges::count(kSummaries, word) > 0) {
    rows.lines().refuse(text("the row {} is not a point; remove it", excerpt(label)));
  }
}

Point table_point(const TableRows& rows, char decimal_mark) {
  Point point{};
  for (int axis = 0; axis < 3; ++axis) {
    const std::string_view cell = rows.axis(axis);
    const std::optional<double> value = parse_cell(cell, decimal_mark);
    if (!value && !is_missing(cell)) {
      const bool has_other_mark = parse_cell(cell, decimal_mark == '.' ? ',' : '.').has_value();
      rows.lines().refuse(
          text("{} is {}, which {}", "xyz"[axis], excerpt(cell),
               has_other_mark ? "has another decimal mark than the rows above" : "is not a number"));
    }
    point[axis] = value.value_or(std::numeric_limits<double>::quiet_NaN());
  }
  return point;
}

// Spreadsheets save "Unicode text" as UTF-16 with a byte-order mark.
std::string from_utf16(std::string_view bytes) {
  std::string converted(bytes.size() * 3 / 2, '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = converted.data();
  size_t in_left = bytes.size(), out_left = converted.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) != -1) {
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
  }
  if (in_left > 0) throw InputError("the UTF-16 text is cut off or damaged; save it as UTF-8");
  converted.resize(converted.size() - out_left);
  return converted;
}

void check_is_text(std::string_view bytes) {
  for (Lines lines(bytes.substr(0, 4096)); !lines.done();) {
    if (lines.next().find('\0') != std::string_view::npos)
      lines.refuse("a NUL byte, so this is not text or is damaged here; save the table as CSV in UTF-8");
  }
}

FileCloud read_utf8_table(std::string_view bytes, const FileReading& reading, bool has_count_lines) {
  check_is_text(bytes);
  Lines lines(bytes);
  const TableLayout layout = read_table_layout(lines, reading);
  const char decimal_mark = find_decimal_mark(lines, layout);
  Words title;
  split_cells(layout.last_title, layout.separator, title);
  const bool is_counted = has_count_lines && title.size() == 1 && parse_real(title[0]);
  int64_t promised = is_counted ? lines.count(title[0]) : 0;
  if (is_counted && promised > lines.most_left()) refuse_cut_off(promised, lines.most_left());

  TablePoints points(layout);
  bool may_be_cut_off = false;
  for (TableRows rows(lines, layout); rows.next();) {
    // Several scans may follow each other, each with its count.
    if (is_counted && rows.cells().size() == 1 && points.size() == promised) {
      promised +=
          std::min(rows.lines().count(rows.cells()[0]), std::numeric_limits<int64_t>::max() - promised);
      continue;
    }
    check_row_width(rows, layout);
    const Point point = table_point(rows, decimal_mark);
    if (points.take_as_total(point)) continue;
    check_row_is_no_footer(rows);
    const std::optional<size_t> place = points.other_column();
    points.add(point, place ? parse_cell(rows.cell(*place), decimal_mark) : std::nullopt);
    may_be_cut_off = rows.is_unfinished();
  }
  if (points.size() < promised) refuse_cut_off(promised, points.size());
  FileCloud cloud = std::move(points).cloud();
  // A number that lost its last digits is still a number.
  if (may_be_cut_off) cloud.add_note(kNoLastLineEnd);
  return cloud;
}

}  // namespace

FileCloud read_table(std::string_view bytes, const FileReading& reading, bool has_count_lines) {
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  return is_utf16 ? read_utf8_table(from_utf16(bytes), reading, has_count_lines)
                  : read_utf8_table(bytes, reading, has_count_lines);
}

}  // namespace lb::format
