#include <algorithm>

#include "cloud/format/readers.hpp"
#include "cloud/format/records.hpp"
#include "cloud/format/scan.hpp"
#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/npy.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

int64_t npy_items(const Shape& shape, size_t axes) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  return element_count(Shape(shape.begin(), shape.begin() + static_cast<int64_t>(axes)));
}

// Fields x, y and z, or one field of three such as "xyz".
FileCloud named_npy_points(const NpyLayout& array) {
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
  const auto [x, y, z] = find_axes(names);
  const int64_t count = npy_items(array.shape, array.shape.size());
  return {.positions = read_columns(array.data, {columns[x], columns[y], columns[z]}, count),
          .holds_voxels = columns[x].type.is_integer()};
}

bool ascends_from_zero(std::string_view data, const Column& column, int64_t count) {
  for (int64_t i = 1; i < count; ++i) {
    if (column.at(data, i) < column.at(data, i - 1)) return false;
  }
  return count > 0 && column.at(data, 0) == 0;
}

// Some libraries put the batch index last. Read as x, it would scatter the cloud over hundreds of items.
void read_npy_batches(std::string_view data, const Column& first, const Column& last, FileCloud& cloud) {
  constexpr int kUsualBatches = 64;
  const char* const advice =
      "four integer columns must be (batch, x, y, z); if the batch index comes last, save "
      "array[:, [3, 0, 1, 2]]";
  const int64_t count = std::ssize(cloud.positions);
  cloud.batch.resize(count);
  for (int64_t i = 0; i < count; ++i) {
    const double item = first.at(data, i);
    if (item < 0 || item >= limits::kBatches)
      throw InputError(text("row {} begins with {}: {}", i, item, advice));
    cloud.batch[i] = static_cast<int32_t>(item);
    cloud.batches = std::max(cloud.batches, cloud.batch[i] + 1);
  }
  if (cloud.batches > kUsualBatches && last.at(data, count - 1) < kUsualBatches &&
      ascends_from_zero(data, last, count)) {
    throw InputError(text("the last column looks like the batch index: {}", advice));
  }
}

FileCloud plain_npy_points(const NpyLayout& array) {
  const Shape& shape = array.shape;
  if (shape == Shape{0}) return {};
  if (shape.size() < 2 || shape.size() > 3 || shape.back() < 3) {
    throw InputError("points need an array of shape (N, 3 or more) or (H, W, 3 or more)");
  }
  const int64_t count = npy_items(shape, shape.size() - 1), width = shape.back();
  if ((count == 3 || count == 4) && width > 64) {
    throw InputError(text("{} points of {} columns look transposed; save array.T", count, width));
  }
  const NumberType type = array.fields[0].type;
  const auto column = [&](int64_t index) {
    return array.fortran_order ? Column{type, index * count * type.bytes, type.bytes}
                               : Column{type, index * type.bytes, width * type.bytes};
  };
  const int64_t x = type.is_integer() && width == 4 ? 1 : 0;
  FileCloud cloud{.positions = read_columns(array.data, {column(x), column(x + 1), column(x + 2)}, count),
                  .holds_voxels = type.is_integer()};
  if (x == 1) read_npy_batches(array.data, column(0), column(3), cloud);
  if (cloud.holds_voxels) cloud.note = text("integers, read as voxels ({}x, y, z)", x == 1 ? "batch, " : "");
  return cloud;
}

}  // namespace

FileCloud read_npy_cloud(std::string_view bytes, const FileReading& /*reading*/) {
  const NpyLayout array = parse_npy(bytes);
  return array.structured ? named_npy_points(array) : plain_npy_points(array);
}

}  // namespace lb::format
