#include <cmath>

#include "cloud/format/las/las_count.hpp"
#include "cloud/format/las/laszip.hpp"
#include "cloud/format/readers.hpp"
#include "cloud/format/records.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

void check_las_scale(const LasHeader& header) {
  for (int axis = 0; axis < 3; ++axis) {
    if (!std::isnormal(header.scale[axis]) || !std::isfinite(header.offset[axis])) {
      throw InputError(text("the header's scale or offset for {} is unusable", "xyz"[axis]));
    }
  }
}

std::vector<Point> plain_las_integers(std::string_view records, int64_t stride, int64_t count) {
  const NumberType type{NumberType::Kind::signed_integer, 4};
  return read_columns(records, {{{type, 0, stride}, {type, 4, stride}, {type, 8, stride}}}, count);
}

std::vector<Point> laz_integers(const std::filesystem::path& path, const LasHeader& header, int64_t count) {
  LazIntegers decoded = read_laz_integers(path, count);
  check_last_laz_chunk(decoded, header);
  return std::move(decoded.points);
}

}  // namespace

FileCloud read_las(std::string_view bytes, const std::filesystem::path& path) {
  const LasHeader header = read_las_header(bytes);
  const std::string_view records = bytes.substr(0, header.records_end).substr(header.first_record);
  const int64_t count =
      header.compressed ? count_laz_points(bytes, header) : count_las_points(records, header);
  if (count == 0) return {};
  check_las_scale(header);
  FileCloud cloud{header.compressed ? laz_integers(path, header, count)
                                    : plain_las_integers(records, header.record_bytes, count)};
  for (Point& point : cloud.positions) {
    for (int axis = 0; axis < 3; ++axis) point[axis] = header.coordinate(axis, point[axis]);
  }
  if (count > header.points) {
    cloud.note = text("its header counts {} points, but it holds {}; all are read", header.points, count);
  }
  return cloud;
}

}  // namespace lb::format
