#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cloud/cloud_file.hpp"

// Some libraries give every level's coordinates in the cells of the finest.
namespace lb {

// Throws InputError for a coordinate that is no multiple of it.
void divide_by_stride(FileCloud& cloud, const Axes& stride);

// The stride of which all rows are multiples, unless it is 1 or could be chance.
std::optional<Axes> common_stride(const std::vector<Coord>& rows);

// What that stride does to a benchmark, and where it may come from.
std::string stride_remark(const Axes& stride);

// For the cells of a file of voxels that the user has given neither a stride nor a voxel size.
std::optional<std::string> stride_warning(const FileCloud& cloud, const FileReading& reading,
                                          const Point& voxel, const std::vector<Coord>& cells);

}  // namespace lb
