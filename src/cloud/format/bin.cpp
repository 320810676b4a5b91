#include "cloud/format/bin_shape.hpp"
#include "cloud/format/column_roles.hpp"
#include "cloud/format/readers.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

NumberType number_type(BinType type) {
  const auto index = static_cast<int>(type);
  return {type <= BinType::float64 ? NumberType::Kind::real : NumberType::Kind::signed_integer,
          2 << index % 3};
}

BinType find_type(std::string_view bytes) {
  if (has_halves_of_doubles(bytes)) return BinType::float64;
  return has_pairs_of_halves(bytes) ? BinType::float16 : BinType::float32;
}

}  // namespace

bool bin_begins_with_whole_numbers(std::string_view bytes) {
  const NumberType number = number_type(find_type(bytes));
  const int64_t three = int64_t{3} * number.bytes;
  return std::ssize(bytes) >= kEnoughRows * three && all_numbers(bytes.substr(0, three), number, is_whole);
}

// The size cannot decide the column count: a file of 5 columns often divides by 4 too.
FileCloud read_bin(std::string_view bytes, const FileReading& reading, bool named_as_nuscenes) {
  const BinType type = reading.type ? *reading.type : find_type(bytes);
  const NumberType number = number_type(type);
  const int usual = named_as_nuscenes ? 5 : 4;
  const auto [columns, rival, may_be_by_column] =
      reading.columns != 0 ? ColumnCount{reading.columns} : count_columns(bytes, number, usual);
  if (!reading.type && !holds_coordinates(bytes, number, columns)) {
    throw InputError(
        text("these are not {} points, to judge by the sizes of its numbers; set `type` if they are "
             "points of another",
             name_of(type)));
  }
  if (reading.layout == ArrayLayout::grid) throw InputError("a .bin has no shape; save the grid as an .npy");
  if (reading.columns == 0 && std::ssize(bytes) > 4096 && all_numbers(bytes, number, is_zero_or_one)) {
    throw InputError(
        "it holds only 0 and 1, as a dense grid does; save that as an .npy, which has its shape");
  }
  if (reading.columns == 0 && (may_be_by_column || reading.layout == ArrayLayout::channels_first)) {
    throw InputError(
        "it may hold each column after the other; set `columns`, and if so `layout` to channels_first");
  }
  if (rival) {
    throw InputError(text("its numbers may have {} or {} columns; set `columns`", columns, *rival));
  }
  const int64_t stride = int64_t{number.bytes} * columns;
  if (std::ssize(bytes) % stride != 0) {
    throw InputError(
        text("its {} bytes are not whole points of {} {} columns: it is cut off, or `columns` is wrong",
             bytes.size(), columns, name_of(type)));
  }
  const char* const source = columns != usual || type != BinType::float32 ? "its numbers show"
                             : named_as_nuscenes                          ? "in nuScenes"
                                                                          : "in KITTI";
  FileCloud cloud = read_matrix(
      {bytes, number, std::ssize(bytes) / stride, columns, reading.layout == ArrayLayout::channels_first},
      reading);
  cloud.add_note(text("read as {} {} columns (as {})", columns, name_of(type),
                      reading.columns != 0 ? "asked" : text("{}; `columns` overrides", source)));
  return cloud;
}

}  // namespace lb::format
