#include "cloud/format/table_layout.hpp"

#include <algorithm>

#include "cloud/format/matrix.hpp"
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
    for (const size_t place : layout.fields.axes) numbers += holds_number(cells, place) ? 1 : 0;
    const bool is_own = layout.header && layout.header->separator == separator;
    if (is_own && numbers == 3) return separator;
    const size_t x = layout.fields.axes[0];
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
  const bool xyz_come_first = *std::max_element(header.fields.axes.begin(), header.fields.axes.end()) == 2;
  const bool is_wider = layout.width > header.width && !(is_comment(header.line) && xyz_come_first);
  const bool may_be_shifted = layout.width < header.width && header.separator == ' ' && !xyz_come_first;
  if (is_wider || may_be_shifted) {
    lines.refuse(text("{} values, but the header {} names {} columns", layout.width, excerpt(header.line),
                      header.width));
  }
}

void skip_columns(size_t count, TableLayout& layout) {
  if (!layout.is_named) layout.fields = {{count, count + 1, count + 2}};
}

// pandas numbers its columns 0, 1, 2, after any of an index; others begin at 1. `below` has read this row.
bool take_numbered_header(std::string_view line, const Words& cells, Lines below, const FileReading& reading,
                          TableLayout& layout) {
  if (reading.header == false) return false;
  const size_t first = std::ranges::find_if_not(cells, names_an_index) - cells.begin();
  bool counts = cells.size() >= first + 3;
  const size_t start = counts && cells[first] == "1" ? 1 : 0;
  for (size_t place = first; place < cells.size(); ++place)
    counts &= cells[place] == std::to_string(start + place - first);
  if (!counts) return reading.header.value_or(false);

  const Lines here = below;
  Words next;
  split_cells(below.done() ? "" : below.next(), layout.separator, next);
  // Between blanks, an index's empty name leaves no cell.
  const size_t unnamed =
      layout.separator == ' ' && is_blank(line[0]) && next.size() == cells.size() + 1 ? 1 : 0;
  if (first + unnamed == 0 && !reading.header) {
    // pandas writes every real with its decimals.
    const bool is_above_reals = std::ranges::count_if(next, [](std::string_view cell) {
                                  return cell.find_first_of(".,") != std::string_view::npos;
                                }) >= 3;
    const bool is_short = below.most_left() < kEnoughRows;
    const bool has_spaces = layout.separator == ' ' && line.find('\t') == std::string_view::npos;
    const bool is_header = start == 0 && is_above_reals && !(has_spaces && below.most_left() < 5);
    if (!is_header && (is_short || has_spaces || (start == 1 && !is_above_reals))) return false;
    if (!is_header)
      here.refuse("this row may number the columns, or be a point; set `header` to true or false");
  }
  layout.width += unnamed;
  skip_columns(first + unnamed, layout);
  return true;
}

// Names that say nothing about x, y and z leave more than three columns in doubt.
void read_unknown_names(std::string_view last_comment, TableLayout& layout) {
  Words names;
  split_cells(without_comment_marks(last_comment), layout.separator, names);
  if (layout.width > 3 && names.size() == layout.width && names_an_index(names[0])) skip_columns(1, layout);

  Words cells;
  split_cells(layout.last_title, layout.separator, cells);
  // Between blanks, an index's empty name leaves no cell.
  if (cells.size() >= 3 && cells.size() + 1 == layout.width && is_blank(layout.last_title[0]))
    skip_columns(1, layout);
  if (cells.size() != layout.width) return;
  const bool has_axis = std::any_of(cells.begin(), cells.end(), names_an_axis);
  const bool is_prose = layout.separator == ' ' && layout.last_title.find('\t') == std::string_view::npos;
  if (has_axis || (layout.width > 3 && !is_prose)) {
    throw InputError(
        text("the header {} does not name all of x, y and z; rename its columns, or set "
             "`fields`",
             excerpt(layout.last_title)));
  }
}

}  // namespace

TableLayout read_table_layout(Lines& lines, const FileReading& reading) {
  TableLayout layout{.fields = reading.fields.value_or(FieldPlaces{}),
                     .is_named = reading.fields.has_value()};
  std::string_view last_comment;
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
      if (layout.header) check_header_fits(layout, lines);
      if (!layout.is_named) read_unknown_names(last_comment, layout);
      layout.has_numbered_header =
          !layout.header && take_numbered_header(line, cells, lines, reading, layout);
      if (!layout.has_numbered_header) lines = before;
      return layout;
    }
    const bool has_real_header = layout.header && !is_comment(layout.header->line);
    if (is_comment(line) && has_real_header) continue;
    if (const auto header = reading.fields ? std::nullopt : parse_table_header(line, lines)) {
      layout = {.header = header, .fields = header->fields, .is_named = true};
    } else if (is_comment(line)) {
      last_comment = line;
    } else {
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
