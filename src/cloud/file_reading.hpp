#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/layer.hpp"
#include "core/names.hpp"

namespace lb {

constexpr int kMostColumns = 4096;
inline constexpr std::array kTableEndings{".xyz", ".pts", ".csv", ".tsv", ".txt", ".asc"};

enum class BinType { float16, float32, float64, int16, int32, int64 };
LB_ENUM_NAMES(BinType, "float16", "float32", "float64", "int16", "int32", "int64")

// A point to a row, a point to a column, or a cell to an element.
enum class ArrayLayout { rows, channels_first, grid };
LB_ENUM_NAMES(ArrayLayout, "rows", "channels_first", "grid")

// Which columns hold what.
struct FieldPlaces {
  std::array<size_t, 3> axes{0, 1, 2};
  std::optional<size_t> batch;

  size_t least_columns() const;
  // As parse_field_places takes it.
  std::string names() const;
  bool operator==(const FieldPlaces&) const = default;
};

inline constexpr FieldPlaces kBatchFirst{{1, 2, 3}, 0}, kBatchLast{{0, 1, 2}, 3};

// The leading columns' names, such as "batch,z,y,x", with _ for one to skip. Throws InputError.
FieldPlaces parse_field_places(std::string_view names);

// What the user says of a file that cannot say it itself. What is left out follows from its name and data.
struct FileReading {
  int columns = 0;  // of a .bin
  std::optional<BinType> type;
  std::optional<FieldPlaces> fields;
  std::optional<ArrayLayout> layout;
  std::string array;                  // of an .npz
  std::optional<bool> header;         // whether a table's first row of numbers names its columns
  std::optional<Axes> tensor_stride;  // divides the coordinates

  // Throws InputError for an unknown key or a bad value.
  void set(const std::string& typed_key, const std::string& value);
  // "key=value" for each that is set.
  std::vector<std::string> settings() const;
  bool operator==(const FileReading&) const = default;
};

struct ReadingKey {
  std::string name, value_name, help;
  std::vector<std::string> endings;  // of the files that it applies to

  bool applies_to(const std::string& ending) const;
};
const std::vector<ReadingKey>& reading_keys();
// Throws InputError if there is none of that name.
const ReadingKey& reading_key(const std::string& name);

// From "key=value" each. Throws InputError.
FileReading parse_reading(const std::vector<std::string>& settings);

}  // namespace lb
