#include "cloud/format/ply/ply_ascii.hpp"
#include "cloud/format/ply/ply_header.hpp"
#include "cloud/format/ply/ply_splats.hpp"
#include "cloud/format/readers.hpp"
#include "cloud/format/records.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

// Elements after the vertices are walked too, so that a file cut off among its faces is noticed.
namespace lb::format {
namespace {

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
    if (!take_binary_ply_item(ahead, element)) refuse_cut_off(element.count, i, element.items());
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
  require_records(data, element.count, stride, element.items());
  for (Column& axis : axes) axis.stride = stride;
  if (element.holds_points) points = read_columns(data, axes, element.count);
  data.remove_prefix(element.count * stride);
}

}  // namespace

FileCloud read_ply(std::string_view bytes) {
  Lines lines(bytes);
  const PlyHeader header = read_ply_header(lines);
  if (header.ascii) return {read_ascii_ply_body(lines, header)};
  std::string_view data = lines.rest();
  if (header.packed_splats) return {read_packed_splats(data, header)};
  FileCloud cloud;
  for (const PlyElement& element : header.elements) read_binary_ply_element(data, element, cloud.positions);
  return cloud;
}

}  // namespace lb::format
