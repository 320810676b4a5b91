#include "cloud/format/readers.hpp"
#include "cloud/format/records.hpp"
#include "cloud/format/scan.hpp"
#include "core/error.hpp"

namespace lb::format {
namespace {

std::string_view next_obj_line(Lines& lines) {
  const std::string_view line = lines.next();
  if (line.find('\0') != std::string_view::npos)
    lines.refuse("a NUL byte, so this is not Wavefront OBJ text");
  return trimmed(line.substr(0, line.find('#')));
}

// A weight or a colour may follow z. The weight is a spline's, and does not move the point.
Point obj_vertex(Lines& lines, std::string_view values, Words& words) {
  Point point{};
  size_t count = 0;
  for (;; values = next_obj_line(lines)) {
    const bool goes_on = values.ends_with('\\');
    split_words(values.substr(0, values.size() - (goes_on ? 1 : 0)), words);
    for (const std::string_view word : words) {
      const double value = lines.number(word);
      if (count < point.size()) point[count++] = value;
    }
    if (!goes_on) break;
  }
  if (count < point.size()) lines.refuse_short("a vertex needs x, y and z");
  return point;
}

}  // namespace

FileCloud read_obj(std::string_view bytes) {
  FileCloud cloud;
  Words words;
  for (Lines lines(bytes); !lines.done();) {
    const std::string_view line = next_obj_line(lines);
    if (!line.starts_with('v') || (line.size() > 1 && !is_blank(line[1]))) continue;
    cloud.positions.push_back(obj_vertex(lines, line.substr(1), words));
    check_point_count(std::ssize(cloud.positions));
    if (lines.done() && !bytes.ends_with('\n') && !bytes.ends_with('\r')) cloud.add_note(kNoLastLineEnd);
  }
  if (cloud.positions.empty())
    throw InputError("no line begins with \"v\", as the vertices of Wavefront OBJ do");
  return cloud;
}

}  // namespace lb::format
