#pragma once

#include <string_view>

#include "cloud/cloud_file.hpp"
#include "cloud/format/matrix.hpp"

// Which columns of a file without names hold the axes and the batch index.
namespace lb::format {

// Of rows that are known to be cells with a batch index, first or last. Throws InputError if it may be
// either.
FieldPlaces batch_first_or_last(const Matrix& cells);

// As the data shows them. Throws InputError, naming `fields`, if it can be read in two ways.
FieldPlaces find_fields(const Matrix& matrix);

// Throws InputError if the fields name more columns than there are.
FileCloud read_fields(std::string_view data, const std::vector<Column>& columns, int64_t rows,
                      const FieldPlaces& fields);
FileCloud read_fields(const Matrix& matrix, const FieldPlaces& fields);

// Notes what was chosen, unless that is the first three columns of points.
FileCloud read_matrix(const Matrix& matrix, const FileReading& reading);

bool is_batch_index(double value);

// Sets `batch` and `batches`, and refuses an index that is none.
void read_batch_column(std::string_view data, const Column& column, FileCloud& cloud);

}  // namespace lb::format
