#pragma once

#include <optional>
#include <vector>

#include "cloud/cloud_file.hpp"
#include "cloud/format/table_layout.hpp"

namespace lb::format {

// Gathers a table's rows, and tells from their numbers what no header says.
class TablePoints {
 public:
  explicit TablePoints(const TableLayout& layout);

  int64_t size() const { return std::ssize(points_); }
  // The column that `add` needs beside the axes: the batch index, or the one after the first three while the
  // first may be no axis.
  std::optional<size_t> other_column() const { return other_column_; }
  void add(const Point& point, std::optional<double> other);
  // Whether the row holds the sums of the rows since the last such row, or of all.
  bool take_as_total(const Point& point);

  FileCloud cloud() &&;

 private:
  const TableLayout* layout_;
  std::vector<Point> points_;
  std::optional<size_t> other_column_;
  std::vector<double> others_;
  Point sum_{}, subtotal_{};
  double largest_ = 0;  // coordinate, by size
  int64_t totals_ = 0;
};

}  // namespace lb::format
