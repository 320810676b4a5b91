#include "cloud/format/column_roles.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

constexpr int kUsualBatches = 64, kLargeBatch = 256;

bool is_whole(double value) { return std::isfinite(value) && value == std::floor(value); }

// All but `is_whole` are left blank for a column that is not.
struct ColumnFacts {
  bool is_whole = false;
  double low = 0, high = 0;
  bool never_falls = true, always_rises = true;
  size_t batch_indices = 0;  // how many distinct ones it holds

  double span() const { return high - low + 1; }
  bool can_be_batch() const { return is_whole && low >= 0 && high < limits::kBatches; }
  bool counts_from_zero() const { return can_be_batch() && static_cast<double>(batch_indices) == high + 1; }
};

ColumnFacts facts_of(const Matrix& matrix, size_t index) {
  const Column column = matrix.column(index);
  double last = column.at(matrix.data, 0);
  ColumnFacts facts{.is_whole = true, .low = last, .high = last};
  std::bitset<limits::kBatches> seen;
  for (int64_t row = 0; row < matrix.rows; ++row) {
    const double value = column.at(matrix.data, row);
    if (!is_whole(value)) return {};
    facts.low = std::min(facts.low, value);
    facts.high = std::max(facts.high, value);
    facts.never_falls &= value >= last;
    facts.always_rises &= row == 0 || value > last;
    if (value >= 0 && value < limits::kBatches) seen[static_cast<size_t>(value)] = true;
    last = value;
  }
  facts.batch_indices = seen.count();
  return facts;
}

[[noreturn]] void refuse_fields(const std::string& cause, const std::string& choices) {
  throw InputError(text("{}; set `fields` to {}", cause, choices));
}

// Items are put one after the other, and a batch has fewer of them than an axis has cells.
bool is_batch_last(const ColumnFacts& first, const ColumnFacts& last) {
  if (!last.counts_from_zero() || !last.never_falls) return false;
  return !first.can_be_batch() || (last.high > 0 && last.high < first.high && !first.never_falls);
}

// Whether the first column has the span of an axis, and the last that of a batch index.
bool may_be_batch_last(const Matrix& cells, const ColumnFacts& first, const ColumnFacts& last) {
  if (!last.counts_from_zero() || first.batch_indices <= 4) return false;
  if (last.high >= first.high) return last.never_falls && !first.never_falls;
  const bool is_in_items = first.counts_from_zero() && first.never_falls && !last.never_falls;
  if (is_in_items && first.high < kUsualBatches) return false;
  const double axis = std::max(facts_of(cells, 1).span(), facts_of(cells, 2).span());
  return 2 * last.span() <= axis &&
         (3 * first.span() >= axis || first.high >= kUsualBatches || !first.counts_from_zero());
}

// Whole numbers stored as reals, or with more columns after them, are mostly points. Only a column that is
// unlike an axis is taken for another.
FieldPlaces fields_of_whole_numbers(const Matrix& matrix, const std::array<ColumnFacts, 4>& facts) {
  const auto& [first, second, third, last] = facts;
  const double axis = std::max(second.span(), third.span());
  const bool is_unlike_an_axis = 2 * first.span() <= axis && last.span() > 1 && third.span() > 1;
  if (matrix.width == 4 && last.high > 0 && last.high < kUsualBatches && is_batch_last(first, last) &&
      3 * last.span() <= axis) {
    return kBatchLast;
  }
  if (first.always_rises && second.span() > 1 && third.span() > 1) return {{1, 2, 3}};
  if (!first.counts_from_zero() || first.high >= kUsualBatches || !is_unlike_an_axis) return {};
  if (first.never_falls && 3 * first.span() <= std::min(second.span(), third.span())) return kBatchFirst;
  refuse_fields("the first column may be a batch index", "batch,x,y,z or x,y,z");
}

// Whole numbers before three columns of reals.
FieldPlaces fields_after_whole_column(const Matrix& matrix, const ColumnFacts& first) {
  if (first.always_rises) return {{1, 2, 3}};
  if (first.low == first.high && first.low != 0) return {};
  bool ends_in_intensity = matrix.width == 4 && first.high == 0;
  for (int64_t row = 0; ends_in_intensity && row < matrix.rows; ++row) {
    ends_in_intensity = matrix.at(row, 3) >= 0 && matrix.at(row, 3) <= 1;
  }
  const bool has_items = first.counts_from_zero() && first.never_falls && first.high < kLargeBatch &&
                         first.span() * kEnoughRows <= static_cast<double>(matrix.rows);
  if (has_items && !ends_in_intensity) return kBatchFirst;
  refuse_fields("the first column holds whole numbers and the next three do not, so it may be no axis",
                "batch,x,y,z, to _,x,y,z or to x,y,z");
}

}  // namespace

Column Matrix::column(size_t index) const {
  const auto place = static_cast<int64_t>(index);
  return is_by_column ? Column{type, place * rows * type.bytes, type.bytes}
                      : Column{type, place * type.bytes, width * type.bytes};
}

Matrix matrix_of(const std::vector<double>& values, int64_t width) {
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double));
  return {bytes, {NumberType::Kind::real, sizeof(double)}, std::ssize(values) / width, width};
}

bool are_whole_numbers(const std::vector<Point>& positions) {
  const auto is_cell = [](const Point& point) { return std::ranges::all_of(point, is_whole); };
  return std::ssize(positions) >= kEnoughRows && std::ranges::all_of(positions, is_cell);
}

FieldPlaces batch_first_or_last(const Matrix& cells) {
  if (cells.rows == 0) return kBatchFirst;
  const ColumnFacts first = facts_of(cells, 0), last = facts_of(cells, 3);
  const bool has_enough = cells.rows >= kEnoughRows;
  if (has_enough && is_batch_last(first, last)) return kBatchLast;
  const bool is_scattered = !first.never_falls && first.batch_indices > kLargeBatch;
  const bool is_few_and_large = !has_enough && first.high >= kUsualBatches && is_batch_last(first, last);
  if (is_scattered || is_few_and_large || (has_enough && may_be_batch_last(cells, first, last))) {
    refuse_fields(text("the first column runs from {} to {} and the last from {} to {}, so the batch index "
                       "may be the one that comes last",
                       first.low, first.high, last.low, last.high),
                  "batch,x,y,z, to x,y,z,batch or to x,y,z");
  }
  return kBatchFirst;
}

FieldPlaces find_fields(const Matrix& matrix) {
  if (matrix.type.is_integer() && matrix.width == 4) return batch_first_or_last(matrix);
  if (matrix.width < 4 || matrix.rows < kEnoughRows) return {};
  const ColumnFacts first = facts_of(matrix, 0);
  if (!first.is_whole) return {};
  const std::array facts{first, facts_of(matrix, 1), facts_of(matrix, 2), facts_of(matrix, 3)};
  if (std::ranges::all_of(facts, &ColumnFacts::is_whole)) return fields_of_whole_numbers(matrix, facts);
  // A flat cloud may have one whole axis.
  if (std::ranges::count(facts, true, &ColumnFacts::is_whole) > (first.always_rises ? 2 : 1)) return {};
  return fields_after_whole_column(matrix, first);
}

FileCloud read_matrix(const Matrix& matrix, const FileReading& reading) {
  check_point_count(matrix.rows);
  const FieldPlaces fields = reading.fields ? *reading.fields : find_fields(matrix);
  if (static_cast<int64_t>(fields.least_columns()) > matrix.width) {
    throw InputError(text("`fields` names {} columns, but it has {}", fields.least_columns(), matrix.width));
  }
  const auto [x, y, z] = fields.axes;
  FileCloud cloud{.positions = read_columns(
                      matrix.data, {matrix.column(x), matrix.column(y), matrix.column(z)}, matrix.rows)};
  cloud.holds_voxels = matrix.type.is_integer() || are_whole_numbers(cloud.positions);
  if (fields.batch) read_batch_column(matrix.data, matrix.column(*fields.batch), cloud);
  if (cloud.holds_voxels || fields != FieldPlaces{}) {
    cloud.add_note(text("read as {} with the fields {}{}", cloud.holds_voxels ? "voxels" : "points",
                        fields.names(), reading.fields ? "" : " (`fields` overrides)"));
  }
  return cloud;
}

void read_batch_column(std::string_view data, const Column& column, FileCloud& cloud) {
  cloud.batch.resize(cloud.positions.size());
  for (int64_t row = 0; row < std::ssize(cloud.batch); ++row) {
    const double item = column.at(data, row);
    if (!is_whole(item) || item < 0 || item >= limits::kBatches) {
      refuse_fields(
          text("row {} has the batch index {}, which must be from 0 to {}", row, item, limits::kBatches - 1),
          "x,y,z,batch if it comes last, or to x,y,z if there is none");
    }
    cloud.batch[row] = static_cast<int32_t>(item);
    cloud.batches = std::max(cloud.batches, cloud.batch[row] + 1);
  }
}

}  // namespace lb::format
