#include "cloud/format/column_roles.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>

#include "cloud/format/slices.hpp"
#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

constexpr int kUsualBatches = 64, kLargeBatch = 256;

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
    if (!column.type.is_integer() && !is_whole(value)) return {};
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

// Whether the rows are in the order of the last column, which counts several items, and not of the first.
bool is_ordered_by_last(const ColumnFacts& first, const ColumnFacts& last) {
  return last.counts_from_zero() && last.high > 0 && last.never_falls && !first.never_falls;
}

double longer_middle_span(const Matrix& cells) {
  return std::max(facts_of(cells, 1).span(), facts_of(cells, 2).span());
}

// Rows that are sorted by z rise in their last column too.
bool is_last_unlike_an_axis(const Matrix& cells, const ColumnFacts& last) {
  return 2 * last.span() <= longer_middle_span(cells) && !slices_along(cells, 3).are_coherent;
}

// Whether the first column, which can be a batch index, is like an axis, and the last like a batch index or a
// label.
bool may_be_batch_last(const Matrix& cells, const ColumnFacts& first, const ColumnFacts& last) {
  if (!last.can_be_batch()) return false;
  if (is_ordered_by_last(first, last)) return !slices_along(cells, 3).are_coherent;
  if (first.batch_indices <= 4) return false;
  const double axis = longer_middle_span(cells);
  const bool is_last_thin = 2 * last.span() <= axis && last.span() < first.span();
  const bool is_first_wide = 3 * first.span() >= axis || first.high >= kUsualBatches ||
                             (last.counts_from_zero() && !first.counts_from_zero());
  const bool is_scattered = !first.never_falls && first.batch_indices > kLargeBatch;
  if (!is_scattered && !(is_last_thin && is_first_wide)) return false;
  if (is_last_thin && !first.never_falls) return true;
  if (last.span() == 1 ? 3 * first.span() >= 2 * axis : !has_stacks(cells)) return true;
  const Slices slices = slices_along(cells, 0);
  const bool is_in_items = first.never_falls && !last.never_falls && first.high < kUsualBatches;
  return !first.counts_from_zero() || (is_in_items ? slices.are_coherent : !slices.are_like_items());
}

// Whole numbers stored as reals, or with more columns after them, are mostly points. A column is taken for a
// batch index only if it is unlike an axis in its span and in its slices.
FieldPlaces fields_of_whole_numbers(const Matrix& matrix, const std::array<ColumnFacts, 4>& facts) {
  const auto& [first, second, third, last] = facts;
  const bool is_flat = second.span() == 1 || third.span() == 1;
  if (first.always_rises && first.span() < 2.0 * static_cast<double>(matrix.rows) && !is_flat)
    return {{1, 2, 3}};
  const double axis = std::max(second.span(), third.span());
  if (matrix.width == 4 && is_ordered_by_last(first, last) && !slices_along(matrix, 3).are_coherent) {
    if (3 * last.span() <= axis && are_cells(read_fields(matrix, {}).positions)) return kBatchLast;
    refuse_fields("the last column may be a batch index", "x,y,z,batch or x,y,z");
  }
  if (!first.counts_from_zero() || last.span() == 1 || third.span() == 1) return {};
  const bool is_narrow = 2 * first.span() <= axis, is_stacked = has_stacks(matrix);
  const bool is_dense = 2.0 * static_cast<double>(matrix.rows) > first.span() * second.span() * third.span();
  if (!is_stacked && (is_dense || !is_narrow)) return {};
  const Slices slices = slices_along(matrix, 0);
  const bool is_in_items = first.never_falls && slices.are_like_items();
  if (is_narrow && is_in_items && (is_stacked || first.batch_indices <= 4)) return kBatchFirst;
  if (is_in_items || (is_narrow && (slices.are_even || (is_stacked && !slices.are_coherent)))) {
    refuse_fields("the first column may be a batch index", "batch,x,y,z or x,y,z");
  }
  return {};
}

// Whole numbers before three columns of reals.
FieldPlaces fields_after_whole_column(const Matrix& matrix, const ColumnFacts& first) {
  if (first.always_rises) return {{1, 2, 3}};
  if (first.low == first.high && first.low != 0) return {};
  bool ends_in_intensity = matrix.width == 4;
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

bool is_batch_index(double value) { return is_whole(value) && value >= 0 && value < limits::kBatches; }

FieldPlaces batch_first_or_last(const Matrix& cells) {
  if (cells.rows == 0) return kBatchFirst;
  const ColumnFacts first = facts_of(cells, 0), last = facts_of(cells, 3);
  const bool has_enough = cells.rows >= kEnoughRows, comes_last = is_batch_last(first, last);
  if (has_enough && comes_last && (!first.can_be_batch() || is_last_unlike_an_axis(cells, last)))
    return kBatchLast;
  const bool is_in_doubt = has_enough
                               ? comes_last || (first.can_be_batch() && may_be_batch_last(cells, first, last))
                               : comes_last && first.high >= kUsualBatches;
  if (is_in_doubt) {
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
  // So far from the origin, every float32 is whole.
  const bool is_coarse = !matrix.type.is_integer() && matrix.type.bytes == 4 &&
                         std::min(std::fabs(first.low), std::fabs(first.high)) >= 1 << 23;
  if (!first.is_whole || is_coarse) return {};
  const std::array facts{first, facts_of(matrix, 1), facts_of(matrix, 2), facts_of(matrix, 3)};
  if (std::ranges::all_of(facts, &ColumnFacts::is_whole)) return fields_of_whole_numbers(matrix, facts);
  // A flat cloud may have one whole axis.
  if (std::ranges::count(facts, true, &ColumnFacts::is_whole) > (first.always_rises ? 2 : 1)) return {};
  return fields_after_whole_column(matrix, first);
}

FileCloud read_fields(std::string_view data, const std::vector<Column>& columns, int64_t rows,
                      const FieldPlaces& fields) {
  if (fields.least_columns() > columns.size()) {
    throw InputError(
        text("`fields` names {} columns, but it has {}", fields.least_columns(), columns.size()));
  }
  const auto [x, y, z] = fields.axes;
  FileCloud cloud{.positions = read_columns(data, {columns[x], columns[y], columns[z]}, rows)};
  cloud.holds_voxels = columns[x].type.is_integer() || are_cells(cloud.positions);
  if (fields.batch) read_batch_column(data, columns[*fields.batch], cloud);
  return cloud;
}

FileCloud read_fields(const Matrix& matrix, const FieldPlaces& fields) {
  std::vector<Column> columns(std::min<size_t>(matrix.width, fields.least_columns()));
  for (size_t place = 0; place < columns.size(); ++place) columns[place] = matrix.column(place);
  return read_fields(matrix.data, columns, matrix.rows, fields);
}

FileCloud read_matrix(const Matrix& matrix, const FileReading& reading) {
  check_point_count(matrix.rows);
  const FieldPlaces fields = reading.fields ? *reading.fields : find_fields(matrix);
  FileCloud cloud = read_fields(matrix, fields);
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
    if (!is_batch_index(item)) {
      refuse_fields(
          text("row {} has the batch index {}, which must be from 0 to {}", row, item, limits::kBatches - 1),
          "x,y,z,batch if it comes last, or to x,y,z if there is none");
    }
    cloud.batch[row] = static_cast<int32_t>(item);
    cloud.batches = std::max(cloud.batches, cloud.batch[row] + 1);
  }
}

}  // namespace lb::format
