#include "cloud/format/table_points.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cloud/format/column_roles.hpp"
#include "cloud/format/slices.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

double largest_of(const Point& point) {
  return std::max({std::fabs(point[0]), std::fabs(point[1]), std::fabs(point[2])});
}

// Each row may have been rounded on its own.
bool is_near(const Point& point, const Point& sum) {
  return largest_of({point[0] - sum[0], point[1] - sum[1], point[2] - sum[2]}) <= 1e-3 * largest_of(sum);
}

}  // namespace

TablePoints::TablePoints(const TableLayout& layout) : layout_(&layout), other_column_(layout.fields.batch) {
  const size_t next = layout.fields.least_columns();
  if (!layout.is_named && layout.width > next) other_column_ = next;
}

void TablePoints::add(const Point& point, std::optional<double> other) {
  points_.push_back(point);
  check_point_count(size());
  for (int axis = 0; axis < 3; ++axis) {
    if (!std::isfinite(point[axis])) continue;
    sum_[axis] += point[axis];
    subtotal_[axis] += point[axis];
    largest_ = std::max(largest_, std::fabs(point[axis]));
  }
  if (!layout_->is_named && (!other || !is_whole(point[0]))) other_column_.reset();
  if (other_column_) others_.push_back(other.value_or(std::numeric_limits<double>::quiet_NaN()));
}

bool TablePoints::take_as_total(const Point& point) {
  // Few typed rows can add up by chance, and a sum within the cloud is harmless.
  constexpr int64_t kFewest = 5;
  if (size() < kFewest || !(largest_of(point) > 2 * largest_)) return false;
  if (std::isnan(point[0] + point[1] + point[2]) || !(is_near(point, sum_) || is_near(point, subtotal_)))
    return false;
  subtotal_ = {};
  ++totals_;
  return true;
}

FileCloud TablePoints::cloud() && {
  if (!layout_->is_named && size() >= 3 && size() < kEnoughRows && layout_->width > 2 * kEnoughRows) {
    throw InputError(
        text("{} rows of {} columns look transposed; save a point to a row, or set `fields` to x,y,z", size(),
             layout_->width));
  }
  FileCloud cloud;
  FieldPlaces fields = layout_->fields;
  if (other_column_ && !layout_->is_named) {
    std::vector<double> values;
    for (size_t row = 0; row < points_.size(); ++row) {
      values.insert(values.end(), {points_[row][0], points_[row][1], points_[row][2], others_[row]});
    }
    const Matrix matrix = matrix_of(values, 4);
    const FieldPlaces found = find_fields(matrix);
    cloud = read_fields(matrix, found);
    const size_t first = fields.axes[0];
    fields = {{first + found.axes[0], first + found.axes[1], first + found.axes[2]}};
    if (found.batch) fields.batch = first + *found.batch;
  } else {
    cloud.holds_voxels = are_cells(points_);
    cloud.positions = std::move(points_);
    const Matrix batch = matrix_of(others_, 1);
    // A header's "batch" may be a lot of another kind.
    if (fields.batch && (!layout_->header || std::ranges::all_of(others_, is_batch_index)))
      read_batch_column(batch.data, batch.column(0), cloud);
  }
  if (cloud.holds_voxels) cloud.add_note("whole numbers, read as voxels");
  if (layout_->has_numbered_header) cloud.add_note("the first row is taken as a header (`header` overrides)");
  if (!layout_->is_named && layout_->width > 3) {
    cloud.add_note(text("its {} columns begin with {} (`fields` overrides)", layout_->width, fields.names()));
  }
  if (totals_ > 0) cloud.add_note(text("rows that hold the sums of those above are no points: {}", totals_));
  return cloud;
}

}  // namespace lb::format
