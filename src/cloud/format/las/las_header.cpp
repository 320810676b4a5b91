#include "cloud/format/las/las_header.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace lb::format {
namespace {

// From version 1.4 on the point count has 64 bits, and extended records may follow the points.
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

// In version 1.3 nothing else tells of waveforms after the points. Writers leave stale places here.
void end_at_las_waveforms(std::string_view bytes, LasHeader& header) {
  constexpr int kPlace = 227;
  if (header.first_record < kPlace + 8) return;
  const auto at = las_field<int64_t>(bytes, kPlace);
  if (at >= header.first_record && (at - header.first_record) / header.record_bytes >= header.points) {
    header.records_end = std::min(header.records_end, at);
  }
}

}  // namespace

LasHeader read_las_header(std::string_view bytes) {
  constexpr int kShortestHeader = 227, kShortestRecord = 20;
  if (!bytes.starts_with("LASF")) throw InputError("not a LAS file: it does not begin with \"LASF\"");
  const int major = las_field<uint8_t>(bytes, 24), minor = las_field<uint8_t>(bytes, 25);
  if (major != 1 || minor > 5) throw InputError(text("LAS {}.{} is not one of 1.0 to 1.5", major, minor));
  LasHeader header{.first_record = las_field<uint32_t>(bytes, 96),
                   .record_bytes = las_field<uint16_t>(bytes, 105),
                   .points = las_field<uint32_t>(bytes, 107),
                   .records_end = std::ssize(bytes),
                   .point_format = las_field<uint8_t>(bytes, 104) & 0x3F,
                   .compressed = (las_field<uint8_t>(bytes, 104) & 0xC0) != 0,
                   .scale = las_field<Point>(bytes, 131),
                   .offset = las_field<Point>(bytes, 155)};
  if (header.first_record < kShortestHeader || header.record_bytes < kShortestRecord) {
    throw InputError("the header is damaged: its sizes are smaller than any LAS version allows");
  }
  if (header.first_record > std::ssize(bytes)) throw InputError("the file is cut off before its points");
  for (int axis = 0; axis < 3; ++axis) {
    header.max[axis] = las_field<double>(bytes, 179 + 16 * axis);
    header.min[axis] = las_field<double>(bytes, 187 + 16 * axis);
  }
  if (minor >= 4) read_las14_fields(bytes, header);
  if (minor >= 3) end_at_las_waveforms(bytes, header);
  return header;
}

}  // namespace lb::format
