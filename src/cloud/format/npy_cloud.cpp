#include <algorithm>
#include <cmath>

#include "cloud/format/column_roles.hpp"
#include "cloud/format/readers.hpp"
#include "cloud/format/records.hpp"
#include "cloud/format/scan.hpp"
#include "cloud/format/table_header.hpp"
#include "core/error.hpp"
#include "core/npy.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

int64_t npy_items(const Shape& shape, size_t axes) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  return element_count(Shape(shape.begin(), shape.begin() + static_cast<int64_t>(axes)));
}

// One field of three, such as "xyz", gives x, y and z.
std::pair<Words, std::vector<Column>> named_columns(const NpyLayout& array) {
  Words names;
  std::vector<Column> columns;
  for (const NpyLayout::Field& field : array.fields) {
    const std::string name = lower_case(field.name);
    const bool is_triple = field.count == 3 && (name == "xyz" || name == "position" || name == "pos");
    for (int64_t axis = 0; axis < (is_triple ? 3 : 1); ++axis) {
      names.push_back(is_triple ? std::string_view("xyz").substr(axis, 1) : std::string_view(field.name));
      columns.push_back({field.type, field.offset + axis * field.type.bytes, array.item_bytes});
    }
  }
  return {names, columns};
}

// Such as the batch axis of one item.
Shape without_leading_ones(Shape shape) {
  while (shape.size() > 2 && shape[0] == 1) shape.erase(shape.begin());
  return shape;
}

[[noreturn]] void refuse_layout(const Shape& shape, const std::string& doubt, const std::string& choices) {
  throw InputError(
      text("an array of shape {} may {}; set `layout` to {}", shape_text(shape), doubt, choices));
}

// A point has few channels, and a cloud many points.
ArrayLayout find_layout(const NpyLayout& array, const Shape& shape) {
  constexpr int64_t kMostChannels = 16, kWidest = 64;
  const int64_t first = shape[0], last = shape.back();
  const bool is_volume = shape.size() == 3;
  const NumberType type = array.fields[0].type;
  const std::string_view data = array.data.substr(0, npy_items(shape, shape.size()) * type.bytes);
  if (data.empty()) return ArrayLayout::rows;
  if ((last > 4 || is_volume) && npy_items(shape, shape.size() - 1) >= kEnoughRows &&
      all_numbers(data, type, is_zero_or_one)) {
    if (is_volume) return ArrayLayout::grid;
    refuse_layout(shape, "be a mask, since it holds only 0 and 1", "rows if these are points");
  }
  if (is_volume && shape[1] <= 6 && last > kMostChannels) {
    throw InputError(
        text("an array of shape {} may be a batch with its channels in the middle; save each item "
             "alone, or set `layout` if it is not",
             shape_text(shape)));
  }
  const bool is_long = last > kMostChannels / 2 && last > 2 * first;
  if (is_long && (first == 3 || (first == 4 && !is_volume))) return ArrayLayout::channels_first;
  if (first >= 3 && is_long &&
      (first <= kMostChannels || (!is_volume && first <= kWidest && last > kWidest))) {
    refuse_layout(shape, "be transposed, with its channels first",
                  is_volume ? "channels_first, rows or grid" : "channels_first or rows");
  }
  const bool has_equal_sides = (first == last && shape[1] == last) ||
                               (last >= kMostChannels && std::max(first, shape[1]) <= kMostChannels * last);
  const auto is_share = [](double value) { return value >= 0 && value <= 1; };
  if (is_volume && last > 4 && (has_equal_sides || type.is_integer() || all_numbers(data, type, is_share))) {
    refuse_layout(shape, "be a dense grid", "grid for its cells that are not 0, or to rows");
  }
  return ArrayLayout::rows;
}

FileCloud occupied_cells(const NpyLayout& array, const Shape& shape) {
  if (shape.size() != 3) throw InputError(text("a grid has 3 axes, and this is {}", shape_text(shape)));
  const Column all{array.fields[0].type, 0, array.item_bytes};
  const int64_t count = npy_items(shape, 3);
  const auto is_occupied = [&](int64_t i) { return std::fabs(all.at(array.data, i)) > 0; };
  int64_t occupied = 0;
  for (int64_t i = 0; i < count; ++i) occupied += is_occupied(i) ? 1 : 0;
  check_point_count(occupied);
  FileCloud cloud{.holds_voxels = true,
                  .note = "read as a dense grid, whose cells that are not 0 are the voxels"};
  cloud.positions.reserve(occupied);
  const int64_t fastest = array.fortran_order ? shape[0] : shape[2];
  for (int64_t i = 0; i < count; ++i) {
    if (!is_occupied(i)) continue;
    std::array<int64_t, 3> cell{i / fastest / shape[1], i / fastest % shape[1], i % fastest};
    if (array.fortran_order) std::swap(cell[0], cell[2]);
    std::ranges::copy(cell, cloud.positions.emplace_back().begin());
  }
  return cloud;
}

FileCloud plain_npy_points(const NpyLayout& array, const FileReading& reading) {
  const Shape shape = without_leading_ones(array.shape);
  if (shape == Shape{0}) return {};
  const char* const shapes = "points need an array of shape (N, 3 or more) or (H, W, 3 or more)";
  if (shape.size() < 2 || shape.size() > 3) throw InputError(shapes);
  const ArrayLayout layout = reading.layout ? *reading.layout : find_layout(array, shape);
  if (layout == ArrayLayout::grid) {
    if (reading.fields) throw InputError("`fields` does not apply to a grid");
    return occupied_cells(array, shape);
  }
  const bool is_transposed = layout == ArrayLayout::channels_first;
  const int64_t width = is_transposed ? shape[0] : shape.back();
  if (width < 3) throw InputError(shapes);
  FileCloud cloud = read_matrix({array.data, array.fields[0].type, npy_items(shape, shape.size()) / width,
                                 width, array.fortran_order != is_transposed},
                                reading);
  if (is_transposed) cloud.add_note("read with its channels first");
  return cloud;
}

// The names place the axes, unless `fields` does.
FileCloud named_npy_points(const NpyLayout& array, const FileReading& reading) {
  if (reading.layout.value_or(ArrayLayout::rows) != ArrayLayout::rows) {
    throw InputError("an array with named fields has only the `layout` rows");
  }
  const auto [names, columns] = named_columns(array);
  FieldPlaces fields = reading.fields ? *reading.fields : FieldPlaces{find_axes(names)};
  const auto batch = std::ranges::find_if(names, names_a_batch);
  if (!reading.fields && batch != names.end()) fields.batch = batch - names.begin();
  return read_fields(array.data, columns, npy_items(array.shape, array.shape.size()), fields);
}

}  // namespace

FileCloud read_npy_cloud(std::string_view bytes, const FileReading& reading) {
  const NpyLayout array = parse_npy(bytes);
  return array.structured ? named_npy_points(array, reading) : plain_npy_points(array, reading);
}

}  // namespace lb::format
