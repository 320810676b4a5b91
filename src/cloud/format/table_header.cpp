#include "cloud/format/table_header.hpp"

#include <algorithm>
#include <string>

#include "cloud/format/table_cells.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

// "X [m]", "x_m" and "Pos.X" become "x", "xm" and "posx".
std::string column_key(std::string_view cell) {
  std::string key = lower_case(cell.substr(0, cell.find_first_of("([")));
  std::erase_if(key, [](char letter) { return !is_digit(letter) && (letter < 'a' || letter > 'z'); });
  return key;
}

// The surest name first: a table with both "z" and "height" means z.
const std::vector<std::string>& axis_keys(int axis) {
  static const auto keys = [] {
    std::array<std::vector<std::string>, 3> all;
    const std::array<std::vector<std::string>, 3> surveyed{
        {{"easting", "east", "longitude", "lon"},
         {"northing", "north", "latitude", "lat"},
         {"elevation", "elev", "altitude", "alt", "height"}}};
    for (int i = 0; i < 3; ++i) {
      const std::string letter(1, "xyz"[i]);
      for (const char* unit : {"", "m", "cm", "mm", "ft"}) all[i].push_back(letter + unit);
      for (const char* word : {"pos", "position", "point", "coord", "coordinate"}) {
        all[i].insert(all[i].end(), {word + letter, letter + word});
      }
      all[i].push_back(text("points{}", i));  // ParaView
      all[i].insert(all[i].end(), surveyed[i].begin(), surveyed[i].end());
      all[i].push_back("p" + letter);
    }
    return all;
  }();
  return keys[axis];
}

std::vector<std::string> column_keys(std::string_view line, char separator) {
  Words cells;
  split_cells(line, separator, cells);
  if (separator == ' ') {
    // Neither a unit as in "X (m) Y (m)" nor a label as in "columns: x y z" is a column.
    std::erase_if(cells, [](std::string_view cell) {
      return cell.starts_with('(') || cell.starts_with('[') || cell.ends_with(':');
    });
  }
  std::vector<std::string> keys(cells.size());
  std::transform(cells.begin(), cells.end(), keys.begin(), column_key);
  return keys;
}

std::optional<std::array<size_t, 3>> named_axes(const std::vector<std::string>& keys) {
  std::array<size_t, 3> places{};
  for (int axis = 0; axis < 3; ++axis) {
    const std::vector<std::string>& known = axis_keys(axis);
    const auto key = std::find_first_of(known.begin(), known.end(), keys.begin(), keys.end());
    if (key == known.end()) return std::nullopt;
    places[axis] = std::find(keys.begin(), keys.end(), *key) - keys.begin();
  }
  return places;
}

}  // namespace

std::optional<TableHeader> parse_table_header(std::string_view line, const Lines& lines) {
  std::string_view names = line;
  if (is_comment(line) && trimmed(line).substr(1, 1).find_first_of(",;|\t") == std::string_view::npos) {
    names = without_comment_marks(line);
  }
  // Blanks come last here: names hold spaces, but no decimal commas.
  for (const char separator : {';', '|', '\t', ',', ' '}) {
    const std::vector<std::string> keys = column_keys(names, separator);
    const std::optional<std::array<size_t, 3>> axes = named_axes(keys);
    if (!axes) continue;
    for (const size_t place : *axes) {
      if (std::count(keys.begin(), keys.end(), keys[place]) > 1) {
        lines.refuse(text("more than one column is named {}", keys[place]));
      }
    }
    TableHeader header{line, separator, keys.size(), {*axes}};
    if (const auto batch = std::ranges::find_if(keys, names_a_batch); batch != keys.end())
      header.fields.batch = batch - keys.begin();
    // Elsewhere it is blue.
    if (keys[0] == "b") header.fields.batch = 0;
    return header;
  }
  return std::nullopt;
}

bool names_an_axis(std::string_view cell) {
  const std::string key = column_key(cell);
  const auto names = [&](int axis) {
    return std::count(axis_keys(axis).begin(), axis_keys(axis).end(), key) > 0;
  };
  return names(0) || names(1) || names(2);
}

bool names_a_batch(std::string_view cell) {
  const std::string key = column_key(cell);
  return key == "batch" || key == "batchid" || key == "batchidx" || key == "batchindex" ||
         key == "batchindices" || key == "bsidx";
}

bool names_an_index(std::string_view cell) {
  const std::string key = column_key(cell);
  return key.empty() || key == "id" || key == "idx" || key == "index" || key == "pointid" ||
         key == "unnamed0";
}

}  // namespace lb::format
