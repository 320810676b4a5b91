#include "cloud/format/table_layout.hpp"

#include <algorithm>

#include "cloud/format/table_cells.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

constexpr int kMostTitles = 100;

bool holds_number(const Words& cells, size_t place) {
  return place < cells.size() && (parse_cell(cells[place], '.') || parse_cell(cells[place], ','));
}

// A damaged first row must be refused as a row, never skipped as a title. So below a header one number or
// one missing value makes a row, and without a header two numbers do, unless words come first.
std::optional<char> separator_of_row(std::string_view line, const TableLayout& layout) {
  std::optional<char> best;
  int most = 0;
  Words cells;
  for (const char separator : kTableSeparators) {
    // Without names, tabs are blanks like any other.
    if (separator == '\t' && !(layout.header && layout.header->separator == '\t')) continue;
    split_cells(line, separator, cells);
    if (cells.size() < 2) continue;
    int numbers = 0;
    for (const size_t place : layout.axes) numbers += holds_number(cells, place) ? 1 : 0;
    const bool is_own = layout.header && layout.header->separator == separator;
    if (is_own && numbers == 3) return separator;
    const size_t x = layout.axes[0];
    const bool lacks_x = x >= cells.size() || is_missing(cells[x]);
    const bool is_row = is_own ? numbers > 0 || (lacks_x && holds_number(cells, 0))
                               : numbers >= 2 && (separator != ' ' || holds_number(cells, x));
    if (is_row && numbers + 1 > most) {
      most = numbers + 1;
      best = separator;
    }
  }
  return best;
}

void check_header_fits(const TableLayout& layout, const Lines& lines) {
  const TableHeader& header = *layout.header;
  const bool xyz_come_first = *std::max_element(header.axes.begin(), header.axes.end()) == 2;
  const bool is_wider = layout.width > header.width && !(is_comment(header.line) && xyz_come_first);
  const bool may_be_shifted = layout.width < header.width && header.separator == ' ' && !xyz_come_first;
  if (is_wider || may_be_shifted) {
    lines.refuse(text("{} values, but the header {} names {} columns", layout.width, excerpt(header.line),
                      header.width));
  }
}

// Names that say nothing about x, y and z leave more than three columns in doubt.
void check_title_is_no_header(const TableLayout& layout) {
  Words cells;
  split_cells(layout.last_title, layout.separator, cells);
  if (cells.size() != layout.width) return;
  const bool has_axis = std::any_of(cells.begin(), cells.end(), names_an_axis);
  const bool is_prose = layout.separator == ' ' && layout.last_title.find('\t') == std::string_view::npos;
  if (has_axis || (layout.width > 3 && !is_prose)) {
    throw InputError(
        text("the header {} does not name all of x, y and z; rename its columns, or remove it to "
             "use the first three",
             excerpt(layout.last_title)));
  }
}

}  // namespace

TableLayout read_table_layout(Lines& lines) {
  TableLayout layout;
  while (!lines.done() && layout.titles <= kMostTitles) {
    const Lines before = lines;
    const std::string_view line = lines.next();
    if (is_empty_row(line)) continue;
    if (const std::optional<char> separator =
            is_comment(line) ? std::nullopt : separator_of_row(line, layout)) {
      Words cells;
      split_cells(line, *separator, cells);
      layout.separator = *separator;
      layout.width = cells.size();
      layout.header ? check_header_fits(layout, lines) : check_title_is_no_header(layout);
      lines = before;
      return layout;
    }
    const bool has_real_header = layout.header && !is_comment(layout.header->line);
    if (is_comment(line) && has_real_header) continue;
    if (const std::optional<TableHeader> header = parse_table_header(line, lines)) {
      layout = {.header = header, .axes = header->axes};
    } else if (!is_comment(line)) {
      ++layout.titles;
      layout.last_title = line;
    }
  }
  if (layout.titles > 0 && trimmed(layout.last_title) != "0") {
    lines.refuse(text("found no row with numbers for x, y and z, up to {}", excerpt(layout.last_title)));
  }
  return layout;
}

}  // namespace lb::format
