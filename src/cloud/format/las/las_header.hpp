#pragma once

#include <cstring>
#include <string_view>

#include "core/error.hpp"
#include "core/rows.hpp"

namespace lb::format {

struct LasHeader {
  int64_t first_record = 0, record_bytes = 0, points = 0;
  int64_t records_end = 0;  // where waveforms or extended records begin, or the file ends
  int point_format = 0;
  bool compressed = false;
  Point scale{}, offset{}, min{}, max{};

  double coordinate(int axis, double stored) const { return stored * scale[axis] + offset[axis]; }
};

LasHeader read_las_header(std::string_view bytes);

template <class T>
T las_field(std::string_view bytes, size_t at) {
  if (at + sizeof(T) > bytes.size()) throw InputError("the file is cut off inside its header");
  T value;
  std::memcpy(&value, bytes.data() + at, sizeof(T));
  return value;
}

}  // namespace lb::format
