#pragma once

#include <optional>
#include <string_view>

#include "core/number_type.hpp"

// What the numbers of a headerless file tell of its type and its columns. Each function looks at a sample.
namespace lb::format {

// Whether the first three of each `columns` numbers have the sizes of one cloud's coordinates.
bool holds_coordinates(std::string_view bytes, NumberType type, int columns);

// Whether what were taken for float32 are each half of a float64, or two float16.
bool has_halves_of_doubles(std::string_view bytes);
bool has_pairs_of_halves(std::string_view bytes);

struct ColumnCount {
  int likeliest = 0;
  std::optional<int> rival;       // a multiple of it that fits as well
  bool may_be_by_column = false;  // nothing repeats, but the parts of the file are unlike
};

// A wrong count mixes unlike columns, so the right one is the period with which the numbers' distribution
// repeats. It is `usual` unless the numbers speak against that.
ColumnCount count_columns(std::string_view bytes, NumberType type, int usual);

}  // namespace lb::format
