#include <cmath>

#include "cloud/format/laszip.hpp"
#include "cloud/format/readers.hpp"
#include "cloud/format/records.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

struct LasHeader {
  int64_t first_record = 0, record_bytes = 0, points = 0;
  int64_t records_end = 0;  // where extended records begin, or the file ends
  bool compressed = false;
  Point scale{}, offset{};
};

template <class T>
T las_field(std::string_view bytes, size_t at) {
  if (at + sizeof(T) > bytes.size()) throw InputError("the file is cut off inside its header");
  T value;
  std::memcpy(&value, bytes.data() + at, sizeof(T));
  return value;
}

// Version 1.4 has a 64-bit point count, and may have extended records after the points.
void read_las14_fields(std::string_view bytes, LasHeader& header) {
  constexpr uint64_t kExtendedHeaderBytes = 60;
  const auto points = las_field<int64_t>(bytes, 247);
  if (points < 0) throw InputError("the header's point count is damaged");
  if (points > 0) header.points = points;
  auto at = las_field<uint64_t>(bytes, 235);
  auto records = las_field<uint32_t>(bytes, 243);
  if (records == 0 || at < static_cast<uint64_t>(header.first_record)) return;
  header.records_end = static_cast<int64_t>(std::min<uint64_t>(at, bytes.size()));
  for (; records > 0; --records) {
    const uint64_t left = bytes.size() - std::min<uint64_t>(at, bytes.size());
    if (left < kExtendedHeaderBytes || las_field<uint64_t>(bytes, at + 20) > left - kExtendedHeaderBytes) {
      throw InputError("the file is cut off: its header promises extended records after the points");
    }
    at += kExtendedHeaderBytes + las_field<uint64_t>(bytes, at + 20);
  }
}

LasHeader read_las_header(std::string_view bytes) {
  constexpr int kShortestHeader = 227, kShortestRecord = 20;
  if (!bytes.starts_with("LASF")) throw InputError("not a LAS file: it does not begin with \"LASF\"");
  const int major = las_field<uint8_t>(bytes, 24), minor = las_field<uint8_t>(bytes, 25);
  if (major != 1 || minor > 4) throw InputError(text("LAS {}.{} is not one of 1.0 to 1.4", major, minor));
  LasHeader header{.first_record = las_field<uint32_t>(bytes, 96),
                   .record_bytes = las_field<uint16_t>(bytes, 105),
                   .points = las_field<uint32_t>(bytes, 107),
                   .records_end = std::ssize(bytes),
                   .compressed = (las_field<uint8_t>(bytes, 104) & 0xC0) != 0,
                   .scale = las_field<Point>(bytes, 131),
                   .offset = las_field<Point>(bytes, 155)};
  if (header.first_record < kShortestHeader || header.record_bytes < kShortestRecord) {
    throw InputError("the header is damaged: its sizes are smaller than any LAS version allows");
  }
  if (header.first_record > std::ssize(bytes)) throw InputError("the file is cut off before its points");
  if (minor == 4) read_las14_fields(bytes, header);
  for (int axis = 0; axis < 3 && header.points > 0; ++axis) {
    if (!std::isnormal(header.scale[axis]) || !std::isfinite(header.offset[axis])) {
      throw InputError(text("the header's scale or offset for {} is unusable", "xyz"[axis]));
    }
  }
  return header;
}

std::vector<Point> plain_las_integers(std::string_view records, const LasHeader& header) {
  const NumberType type{NumberType::Kind::signed_integer, 4};
  const int64_t stride = header.record_bytes;
  require_records(records, header.points, stride);
  return read_columns(records, {{{type, 0, stride}, {type, 4, stride}, {type, 8, stride}}}, header.points);
}

// LASzip would decode a cut-off file up to the cut, and trusts the counts in its header.
void check_laz_layout(std::string_view bytes, const LasHeader& header) {
  constexpr int64_t kRecordHeaderBytes = 54, kLaszipRecordId = 22204;
  int64_t at = las_field<uint16_t>(bytes, 94);
  bool chunked = false;
  for (auto records = las_field<uint32_t>(bytes, 100); records > 0; --records) {
    if (at + kRecordHeaderBytes > header.first_record) throw InputError("the header's records are damaged");
    const bool is_laszip = las_field<uint16_t>(bytes, at + 18) == kLaszipRecordId;
    if (is_laszip) chunked = las_field<uint16_t>(bytes, at + kRecordHeaderBytes) >= 2;
    at += kRecordHeaderBytes + las_field<uint16_t>(bytes, at + 20);
  }
  // Chunked points begin with the place of the table that follows them.
  if (chunked && las_field<int64_t>(bytes, header.first_record) > std::ssize(bytes) - 8) {
    throw InputError("the file is cut off inside its compressed points");
  }
}

}  // namespace

FileCloud read_las(std::string_view bytes, const std::filesystem::path& path) {
  const LasHeader header = read_las_header(bytes);
  if (header.points == 0) return {};
  FileCloud cloud;
  if (header.compressed) {
    check_laz_layout(bytes, header);
    cloud.positions = read_laz_integers(path, header.points);
  } else {
    const std::string_view records = bytes.substr(0, header.records_end).substr(header.first_record);
    cloud.positions = plain_las_integers(records, header);
  }
  for (Point& point : cloud.positions) {
    for (int axis = 0; axis < 3; ++axis) point[axis] = point[axis] * header.scale[axis] + header.offset[axis];
  }
  return cloud;
}

}  // namespace lb::format
