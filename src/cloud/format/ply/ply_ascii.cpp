#include "cloud/format/ply/ply_ascii.hpp"

#include <algorithm>
#include <cmath>

#include "cloud/format/records.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

// Nearly every file has an item to a line, and then a line that lost or gained a value can be named. Any
// other body is a run of values, which must come out even and suit their types.
namespace lb::format {
namespace {

// How many values the header declares for the item that begins the line; more than it has if that is unknown.
size_t take_ply_line(const Lines& lines, const Words& words, const PlyElement& element, Point& point) {
  size_t at = 0;
  for (const PlyProperty& property : element.properties) {
    if (at >= words.size()) return at + 1;
    if (property.axis >= 0) point[property.axis] = lines.number(words[at], property.type);
    if (property.length_type) at += parse_count(words[at]).value_or(words.size());
    ++at;
  }
  return at;
}

struct PlyByLines {
  std::vector<Point> points;
  int64_t items = 0, misfits = 0;
  std::optional<Lines> first_misfit;
  const char* cause = "";
};

// Gives nothing unless there are as many lines as items.
std::optional<PlyByLines> read_ply_by_lines(Lines lines, const PlyHeader& header) {
  const int64_t most_lines = lines.most_left();
  PlyByLines read;
  for (const PlyElement& element : header.elements) {
    if (element.count > most_lines - read.items) return std::nullopt;
    if (element.holds_points) check_point_count(element.count);
    read.items += element.count;
  }
  Words words;
  for (const PlyElement& element : header.elements) {
    for (int64_t i = 0; i < element.count; ++i) {
      if (!lines.next_words(words)) return std::nullopt;
      Point point{};
      const size_t declared = take_ply_line(lines, words, element, point);
      if (element.holds_points) read.points.push_back(point);
      // Spare values pass where they cannot be meant as points.
      if (words.size() == declared || (words.size() > declared && !element.holds_points)) continue;
      if (read.misfits++ > 0) continue;
      read.first_misfit = lines;
      read.cause = lines.done() ? kCutOffInLine : "fewer values than the header declares";
      if (words.size() > declared) read.cause = "more values than the header declares";
    }
  }
  if (lines.next_words(words)) return std::nullopt;
  return read;
}

// One line may hold the whole body, so it is not split at once.
class PlyValues {
 public:
  explicit PlyValues(const Lines& lines) : lines_(lines) {}

  const Lines& lines() const { return lines_; }

  // Empty at the end.
  std::string_view next() {
    while (line_.empty() && !lines_.done()) line_ = trimmed(lines_.next());
    const std::string_view word(line_.begin(), std::ranges::find_if(line_, is_blank));
    line_ = trimmed(line_.substr(word.size()));
    return word;
  }

 private:
  Lines lines_;
  std::string_view line_;
};

void require_ply_values(const Lines& body, const PlyHeader& header) {
  int64_t left = 0;
  for (PlyValues values(body); !values.next().empty();) ++left;
  for (const PlyElement& element : header.elements) {
    const int64_t most = left / std::ssize(element.properties);
    if (element.count > most) refuse_cut_off(element.count, most, element.items());
    if (element.holds_points) check_point_count(element.count);
    left -= element.count * std::ssize(element.properties);
  }
}

double take_ply_value(PlyValues& values, const PlyProperty& property, NumberType type) {
  const std::string_view word = values.next();
  if (word.empty()) throw InputError("the file is cut off: it has fewer values than the header declares");
  const double value = values.lines().number(word, type);
  if (type.is_integer() && value != std::trunc(value)) {
    values.lines().refuse(
        text("{} is not the integer that {} must be, so a value before it is missing or spare", excerpt(word),
             excerpt(property.name)));
  }
  return value;
}

void skip_ply_list(PlyValues& values, const PlyElement& element, const PlyProperty& list,
                   NumberType length_type) {
  const double length = take_ply_value(values, list, length_type);
  // Faces that are out of step could otherwise make up for lost vertices.
  const int shortest = element.name == "face" && list.name.starts_with("vertex_ind") ? 3 : 0;
  if (length < shortest || length > INT32_MAX) {
    values.lines().refuse(text("{} cannot have {} entries, so a value before it is missing or spare",
                               excerpt(list.name), length));
  }
  for (auto left = static_cast<int>(length); left > 0; --left) take_ply_value(values, list, list.type);
}

std::vector<Point> read_ply_by_values(const Lines& body, const PlyHeader& header) {
  require_ply_values(body, header);
  PlyValues values(body);
  std::vector<Point> points;
  for (const PlyElement& element : header.elements) {
    if (element.holds_points) points.reserve(element.count);
    for (int64_t i = 0; i < element.count; ++i) {
      Point point{};
      for (const PlyProperty& property : element.properties) {
        if (property.length_type) {
          skip_ply_list(values, element, property, *property.length_type);
        } else if (const double value = take_ply_value(values, property, property.type); property.axis >= 0) {
          point[property.axis] = value;
        }
      }
      if (element.holds_points) points.push_back(point);
    }
  }
  if (!values.next().empty()) values.lines().refuse("more values than the header declares");
  return points;
}

}  // namespace

std::vector<Point> read_ascii_ply_body(const Lines& body, const PlyHeader& header) {
  std::optional<PlyByLines> by_lines = read_ply_by_lines(body, header);
  if (!by_lines) return read_ply_by_values(body, header);
  if (!by_lines->first_misfit) return std::move(by_lines->points);
  // A few odd lines are damage, even if their values add up: the points between them would be shifted.
  if (by_lines->misfits > std::max<int64_t>(1, by_lines->items / 4)) {
    try {
      return read_ply_by_values(body, header);
    } catch (const InputError&) {
      // The first odd line says more.
    }
  }
  by_lines->first_misfit->refuse(by_lines->cause);
}

}  // namespace lb::format
