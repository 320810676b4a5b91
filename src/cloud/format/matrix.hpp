#pragma once

#include <cmath>
#include <string_view>
#include <vector>

#include "cloud/format/records.hpp"

namespace lb::format {

// Fewer rows than this show no pattern, and may be typed by hand.
constexpr int64_t kEnoughRows = 16;

// Numbers of one type, in rows and columns.
struct Matrix {
  std::string_view data;
  NumberType type;
  int64_t rows = 0, width = 0;
  bool is_by_column = false;

  Column column(size_t index) const {
    const auto place = static_cast<int64_t>(index);
    return is_by_column ? Column{type, place * rows * type.bytes, type.bytes}
                        : Column{type, place * type.bytes, width * type.bytes};
  }
  double at(int64_t row, size_t index) const { return column(index).at(data, row); }
};

Matrix matrix_of(const std::vector<double>& values, int64_t width);

inline bool is_whole(double value) { return std::isfinite(value) && value == std::floor(value); }

// Whether every number in `data` passes.
template <class Test>
bool all_numbers(std::string_view data, NumberType type, Test test) {
  for (size_t at = 0; at + type.bytes <= data.size(); at += type.bytes) {
    if (!test(type.read(data.data() + at))) return false;
  }
  return true;
}

inline bool is_zero_or_one(double value) { return value == 0 || value == 1; }

// Every place, or as many as `most` at random: a fixed step could keep time with the columns.
std::vector<int64_t> sample_places(int64_t count, int64_t most);

}  // namespace lb::format
