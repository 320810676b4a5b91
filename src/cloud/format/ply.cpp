#include <algorithm>

#include "cloud/format/ply_header.hpp"
#include "cloud/format/readers.hpp"
#include "cloud/format/records.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

// Elements after the vertices are walked too, so that a file cut off among its faces is noticed.
namespace lb::format {
namespace {

std::string ply_items(const PlyElement& element) {
  return element.holds_points ? "points" : excerpt(element.name) + " elements";
}

Point ascii_ply_item(const Lines& lines, const Words& words, const PlyElement& element) {
  Point point{};
  size_t at = 0;
  for (const PlyProperty& property : element.properties) {
    const size_t length = property.length_type && at < words.size() ? lines.count(words[at]) : 0;
    if (at + length >= words.size()) {
      lines.refuse(lines.done() ? "the file is cut off inside this line"
                                : "fewer values than the header declares");
    }
    if (property.axis >= 0) point[property.axis] = lines.number(words[at], property.type);
    at += length + 1;
  }
  if (element.holds_points && at < words.size()) lines.refuse("more values than the header declares");
  return point;
}

void read_ascii_ply_element(Lines& lines, const PlyElement& element, std::vector<Point>& points) {
  if (const int64_t most = lines.most_left(); element.count > most) {
    refuse_cut_off(element.count, most, ply_items(element));
  }
  if (element.holds_points) check_point_count(element.count);
  Words words;
  for (int64_t i = 0; i < element.count; ++i) {
    if (!lines.next_words(words)) refuse_cut_off(element.count, i, ply_items(element));
    const Point point = ascii_ply_item(lines, words, element);
    if (element.holds_points) points.push_back(point);
  }
}

// An item with lists has no fixed size. Gives nothing if the data ends inside it.
std::optional<Point> take_binary_ply_item(std::string_view& data, const PlyElement& element) {
  Point point{};
  for (const PlyProperty& property : element.properties) {
    double length = 1;
    if (property.length_type) {
      if (std::ssize(data) < property.length_type->bytes) return std::nullopt;
      length = property.length_type->read(data.data());
      data.remove_prefix(property.length_type->bytes);
      if (length < 0) throw InputError(text("a list {} has a negative length", excerpt(property.name)));
    }
    if (length * property.type.bytes > static_cast<double>(data.size())) return std::nullopt;
    if (property.axis >= 0) point[property.axis] = property.type.read(data.data());
    data.remove_prefix(static_cast<size_t>(length) * property.type.bytes);
  }
  return point;
}

void read_listed_ply_element(std::string_view& data, const PlyElement& element, std::vector<Point>& points) {
  std::string_view ahead = data;
  for (int64_t i = 0; i < element.count; ++i) {
    if (!take_binary_ply_item(ahead, element)) refuse_cut_off(element.count, i, ply_items(element));
  }
  if (element.holds_points) {
    check_point_count(element.count);
    points.resize(element.count);
    for (Point& point : points) point = *take_binary_ply_item(data, element);
  }
  data = ahead;
}

void read_binary_ply_element(std::string_view& data, const PlyElement& element, std::vector<Point>& points) {
  std::array<Column, 3> axes;
  int64_t stride = 0;
  for (const PlyProperty& property : element.properties) {
    if (property.length_type) return read_listed_ply_element(data, element, points);
    if (property.axis >= 0) axes[property.axis] = {property.type, stride};
    stride += property.type.bytes;
  }
  require_records(data, element.count, stride, ply_items(element));
  for (Column& axis : axes) axis.stride = stride;
  if (element.holds_points) points = read_columns(data, axes, element.count);
  data.remove_prefix(element.count * stride);
}

}  // namespace

FileCloud read_ply(std::string_view bytes) {
  Lines lines(bytes);
  const PlyHeader header = read_ply_header(lines);
  std::string_view data = lines.rest();
  FileCloud cloud;
  for (const PlyElement& element : header.elements) {
    if (element.count == 0 || element.properties.empty()) continue;
    if (header.ascii) {
      read_ascii_ply_element(lines, element, cloud.positions);
    } else {
      read_binary_ply_element(data, element, cloud.positions);
    }
  }
  if (Words words; header.ascii && lines.next_words(words))
    lines.refuse("more lines than the header declares");
  return cloud;
}

}  // namespace lb::format
