#pragma once

#include <string_view>

#include "cloud/cloud_file.hpp"
#include "cloud/format/records.hpp"

// Which columns of a file without names hold the axes and the batch index.
namespace lb::format {

// Fewer rows than this show no pattern, and may be typed by hand.
constexpr int64_t kEnoughRows = 16;

// Numbers of one type, in rows and columns.
struct Matrix {
  std::string_view data;
  NumberType type;
  int64_t rows = 0, width = 0;
  bool is_by_column = false;

  Column column(size_t index) const;
  double at(int64_t row, size_t index) const { return column(index).at(data, row); }
};

Matrix matrix_of(const std::vector<double>& values, int64_t width);

// Whether there are enough of them to tell that they are cells.
bool are_whole_numbers(const std::vector<Point>& positions);

// Of rows that are known to be cells with a batch index, first or last. Throws InputError if it may be
// either.
FieldPlaces batch_first_or_last(const Matrix& cells);

// As the data shows them. Throws InputError, naming `fields`, if it can be read in two ways.
FieldPlaces find_fields(const Matrix& matrix);

// Notes what was chosen, unless that is the first three columns of points.
FileCloud read_matrix(const Matrix& matrix, const FileReading& reading);

// Sets `batch` and `batches`, and refuses an index that is none.
void read_batch_column(std::string_view data, const Column& column, FileCloud& cloud);

}  // namespace lb::format
