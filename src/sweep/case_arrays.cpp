#include "sweep/case_arrays.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cloud/format/column_roles.hpp"
#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "reference/cells.hpp"

namespace lb {
namespace {

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

NpyArray& CaseArrays::array(const std::string& file) {
  if (!read_.contains(file)) read_[file] = read_npy(folder_ / file);
  return read_.at(file);
}

NpyArray CaseArrays::take(const std::string& file) {
  NpyArray taken = std::move(array(file));
  read_.erase(file);
  taken_.insert(file);
  return taken;
}

Shape CaseArrays::shape(const std::string& file) { return has(file) ? array(file).shape : Shape{}; }

std::optional<std::string> CaseArrays::settle_fields(const std::string& file,
                                                     const std::optional<FieldPlaces>& given) {
  fields_ = given.value_or(kBatchFirst);
  const Shape found = shape(file);
  if (given || found.size() != 2 || found[1] != 4) return std::nullopt;
  try {
    fields_ = format::batch_first_or_last(format::matrix_of(array(file).values, 4));
  } catch (const InputError& doubt) {
    // A folder that keeps to its format must open, whatever else its rows could mean.
    return text("{} is read with the batch index first, as a case folder has it, but {} in layer.json", file,
                doubt.what());
  }
  if (fields_ == kBatchFirst) return std::nullopt;
  return text(
      "{} is read with the fields {} (`fields` in layer.json overrides); the rows that are written have the "
      "batch index first",
      file, fields_.names());
}

std::vector<Coord> CaseArrays::coords(const std::string& file) {
  const NpyArray found = take(file);
  const Shape& shape = found.shape;
  const std::vector<double>& values = found.values;
  if (shape.size() != 2 || shape[1] < 3 || shape[1] > 4) {
    fail(file, text("the shape is {}; expected [rows, 4], as (batch, x, y, z)", shape_text(shape)));
  }
  if (shape[0] > limits::kRows) fail(file, text("{} rows are past the limit of {}", shape[0], limits::kRows));
  require_integers(file, values, std::numeric_limits<int32_t>::min(), std::numeric_limits<int32_t>::max());
  Rows rows;
  FieldPlaces fields = fields_;
  if (shape[1] == 3 && fields.least_columns() == 4) {
    // The same axes, without the fourth column.
    const size_t absent = 6 - fields.axes[0] - fields.axes[1] - fields.axes[2];
    for (size_t& place : fields.axes) place -= place > absent ? 1 : 0;
    fields.batch.reset();
  }
  for (int64_t row = 0; row < shape[0]; ++row) {
    const auto column = [&](size_t place) { return static_cast<int32_t>(values[row * shape[1] + place]); };
    const auto [x, y, z] = fields.axes;
    const Coord coord{fields.batch ? column(*fields.batch) : 0, column(x), column(y), column(z)};
    if (coord.batch < 0 || coord.batch >= limits::kBatches) {
      fail(file, text("row {} has the batch index {}, which must be from 0 to {}; the `fields` are {}", row,
                      coord.batch, limits::kBatches - 1, fields.names()));
    }
    rows.coords.push_back(coord);
  }
  try {
    const reference::RowIndex distinct(rows);
  } catch (const InputError& error) {
    fail(file, error.what());
  }
  return std::move(rows.coords);
}

std::vector<Point> CaseArrays::positions(const std::string& file) {
  const NpyArray found = take(file);
  const Shape& shape = found.shape;
  const std::vector<double>& values = found.values;
  if (shape.size() != 2 || shape[1] != 3) {
    fail(file, text("the shape is {}; expected [points, 3], with any batch indices in batch.npy",
                    shape_text(shape)));
  }
  std::vector<Point> points;
  for (size_t i = 0; i < values.size(); i += 3) points.push_back({values[i], values[i + 1], values[i + 2]});
  return points;
}

std::vector<double> CaseArrays::values(const std::string& file, const Shape& shape, const std::string& axes) {
  NpyArray found = take(file);
  if (squeezed(found.shape) != squeezed(shape)) {
    fail(file,
         text("the shape is {}; expected {}, as [{}]", shape_text(found.shape), shape_text(shape), axes));
  }
  return std::move(found.values);
}

void CaseArrays::require_integers(const std::string& file, std::span<const double> values, double low,
                                  double high) const {
  for (const double value : values) {
    if (value < low || value > high || value != std::floor(value)) {
      fail(file, text("expected whole numbers from {} to {}, found {}", low, high, value));
    }
  }
}

void CaseArrays::fail(const std::string& file, const std::string& cause) const {
  throw InputError(text("{}: {}", (folder_ / file).string(), cause));
}

std::vector<std::string> CaseArrays::unused() const {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::string file = entry.path().filename();
    if (glob_matches("[!.]*.npy", lower_case(file)) && !taken_.contains(file)) files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace lb
