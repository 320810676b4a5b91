#include "cloud/format/las/las_count.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "cloud/format/records.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

constexpr int kFirstLayeredFormat = 6;

[[noreturn]] void refuse_las_undercount(const LasHeader& header, const std::string& evidence) {
  throw InputError(
      text("its header counts {} points, but {}. Its writer may not have finished; write it again",
           header.points, evidence));
}

Point las_stored(std::string_view record) {
  const auto stored = las_field<std::array<int32_t, 3>>(record, 0);
  return {static_cast<double>(stored[0]), static_cast<double>(stored[1]), static_cast<double>(stored[2])};
}

bool is_las_padding(std::string_view record) {
  return record.find_first_not_of(record[0]) == std::string_view::npos;
}

// Bounds are often taken before the points are rounded to the scale.
bool is_in_las_bounds(const Point& stored, const LasHeader& header) {
  for (int axis = 0; axis < 3; ++axis) {
    const double value = header.coordinate(axis, stored[axis]), step = std::abs(header.scale[axis]);
    if (!(value >= header.min[axis] - step && value <= header.max[axis] + step)) return false;
  }
  return true;
}

// A bit for each of the six faces.
unsigned las_bounds_touched(const Point& stored, const LasHeader& header) {
  unsigned faces = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double value = header.coordinate(axis, stored[axis]), step = std::abs(header.scale[axis]);
    faces =
        faces << 2 | (value <= header.min[axis] + step ? 1 : 0) | (value >= header.max[axis] - step ? 2 : 0);
  }
  return faces;
}

// Random bytes come this near to a point once in two million times.
bool are_las_neighbours(std::string_view record, std::string_view other) {
  constexpr double kSteps = 1 << 24;
  for (int axis = 0; axis < 3; ++axis) {
    if (std::abs(las_stored(record)[axis] - las_stored(other)[axis]) > kSteps) return false;
  }
  return true;
}

// From LASzip's variable-length record.
struct LazCoding {
  bool chunked = false, layered = false;
  uint32_t chunk_points = 0;  // 0 or the largest value if it varies
};

LazCoding read_laz_coding(std::string_view bytes, const LasHeader& header) {
  constexpr int64_t kRecordHeaderBytes = 54, kLaszipRecordId = 22204;
  int64_t at = las_field<uint16_t>(bytes, 94);
  LazCoding coding;
  for (auto records = las_field<uint32_t>(bytes, 100); records > 0; --records) {
    if (at + kRecordHeaderBytes > header.first_record) throw InputError("the header's records are damaged");
    if (las_field<uint16_t>(bytes, at + 18) == kLaszipRecordId) {
      const int compressor = las_field<uint16_t>(bytes, at + kRecordHeaderBytes);
      coding = {compressor >= 2, compressor == 3, las_field<uint32_t>(bytes, at + kRecordHeaderBytes + 12)};
    }
    at += kRecordHeaderBytes + las_field<uint16_t>(bytes, at + 20);
  }
  return coding;
}

// A chunk of the point formats 6 to 10 is one plain record, its count of points, its layers' sizes and the
// layers. Gives nothing if the chunks do not come out even.
std::optional<int64_t> count_layered_laz_points(std::string_view chunks, const LasHeader& header) {
  constexpr std::array kLayers{9, 10, 11, 10, 12}, kRecordBytes{30, 36, 38, 59, 67};
  const size_t format = header.point_format - kFirstLayeredFormat;
  if (format >= kLayers.size() || header.record_bytes < kRecordBytes[format]) return std::nullopt;
  const int64_t layers = kLayers[format] + header.record_bytes - kRecordBytes[format];  // one per extra byte
  int64_t points = 0;
  while (!chunks.empty()) {
    int64_t size = header.record_bytes + 4 + 4 * layers;
    if (size > std::ssize(chunks)) return std::nullopt;
    points += las_field<uint32_t>(chunks, header.record_bytes);
    for (int64_t layer = 1; layer <= layers; ++layer)
      size += las_field<uint32_t>(chunks, header.record_bytes + 4 * layer);
    if (size > std::ssize(chunks)) return std::nullopt;
    chunks.remove_prefix(size);
  }
  return points;
}

}  // namespace

int64_t count_las_points(std::string_view records, const LasHeader& header) {
  require_records(records, header.points, header.record_bytes);
  const auto record = [&](int64_t index) {
    return records.substr(index * header.record_bytes, header.record_bytes);
  };
  int64_t whole = std::ssize(records) / header.record_bytes, inside = header.points;
  while (whole > header.points && is_las_padding(record(whole - 1))) --whole;
  while (inside < whole && is_in_las_bounds(las_stored(record(inside)), header)) ++inside;
  if (inside == whole) return whole;
  // The bounds may be as stale as the count.
  const std::string_view next = record(header.points);
  if (header.points == 0 ||
      (!is_las_padding(next) &&
       (inside > header.points || are_las_neighbours(next, record(header.points - 1))))) {
    refuse_las_undercount(header, text("there is room for {}, not all of them within its bounds", whole));
  }
  return header.points;
}

int64_t count_laz_points(std::string_view bytes, const LasHeader& header) {
  constexpr int64_t kPlaceBytes = 8;
  const int64_t first_chunk = header.first_record + kPlaceBytes;
  // Every chunk begins with a plain record.
  if (header.points == 0 && header.records_end < first_chunk + header.record_bytes) return 0;
  const LazCoding coding = read_laz_coding(bytes, header);
  // Chunked points begin with the place of the table that follows them.
  const int64_t table = coding.chunked ? las_field<int64_t>(bytes, header.first_record) : -1;
  if (table > std::ssize(bytes) - 8) throw InputError("the file is cut off inside its compressed points");
  const bool has_table = table >= first_chunk;
  const std::string_view chunks = has_table ? bytes.substr(first_chunk, table - first_chunk) : "";
  if (has_table && coding.layered) {
    if (const auto points = count_layered_laz_points(chunks, header)) return std::max(*points, header.points);
  }
  if (has_table && std::ssize(chunks) < header.record_bytes) return header.points;
  if (header.points == 0) refuse_las_undercount(header, "compressed points follow");
  if (has_table && coding.chunk_points != UINT32_MAX) {
    const uint64_t full_chunks = std::max(las_field<uint32_t>(bytes, table + 4), 1U) - 1;
    if (const uint64_t least = full_chunks * coding.chunk_points;
        least > static_cast<uint64_t>(header.points)) {
      refuse_las_undercount(header, text("its compressed chunks hold at least {}", least));
    }
  }
  return header.points;
}

void check_last_laz_chunk(const LazIntegers& decoded, const LasHeader& header) {
  constexpr unsigned kAllFaces = 63;
  constexpr int kUsualChunkPoints = 50'000;
  if (header.point_format >= kFirstLayeredFormat) return;
  unsigned faces = 0;
  for (const Point& point : decoded.points) faces |= las_bounds_touched(point, header);
  for (int more = 1; faces != kAllFaces && more < kUsualChunkPoints; ++more) {
    const std::optional<Point> point = decoded.read_on();
    if (!point || !is_in_las_bounds(*point, header)) return;
    faces |= las_bounds_touched(*point, header);
    if (faces == kAllFaces)
      refuse_las_undercount(header, text("its bounds are those of at least {} more", more));
  }
}

}  // namespace lb::format
