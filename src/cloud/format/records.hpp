#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "core/number_type.hpp"
#include "core/rows.hpp"

namespace lb::format {

// Where one number of every record lies, in bytes.
struct Column {
  NumberType type;
  int64_t offset = 0;
  int64_t stride = 0;

  double at(std::string_view data, int64_t record) const {
    return type.read(data.data() + offset + record * stride);
  }
};

// Refuses a count past the limit.
void check_point_count(int64_t count);

[[noreturn]] void refuse_cut_off(int64_t promised, int64_t present, std::string_view what = "points");

// Refuses data with fewer than `count` records, before anything is allocated for them.
void require_records(std::string_view data, int64_t count, int64_t record_bytes,
                     std::string_view what = "points");

// The caller has checked that the data holds them all.
std::vector<Point> read_columns(std::string_view data, const std::array<Column, 3>& axes, int64_t count);

// Where x, y and z, in any case, stand among the names. Refuses a missing or repeated one.
std::array<size_t, 3> find_axes(const std::vector<std::string_view>& names);

}  // namespace lb::format
