#pragma once

#include <vector>

#include "cloud/format/matrix.hpp"

// What the geometry of rows of whole numbers says. Each function looks up a sample of the rows.
namespace lb::format {

// How the rows that share a value in one of four columns stand to those that share another. Along an axis,
// neighbouring slices are more alike than far ones; the items of a batch are all equally unlike.
struct Slices {
  bool are_even = false;      // in their numbers of rows
  bool are_coherent = false;  // more of a slice's cells are in the next than in a far one
  bool are_extruded = false;  // nearly all are in the next

  bool are_like_items() const { return are_even && !are_coherent && !are_extruded; }
};

// The column's values must be batch indices.
Slices slices_along(const Matrix& cells, size_t column);

// Whether rows differ in the fourth column alone, as they do if it is an axis and not if it is a colour or a
// label.
bool has_stacks(const Matrix& cells);

// Whether there are enough of them to tell that they are cells: whole numbers with neighbours, which whole
// millimetres lack.
bool are_cells(const std::vector<Point>& positions);

}  // namespace lb::format
