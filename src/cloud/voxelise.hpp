#pragma once

#include <optional>
#include <vector>

#include "cloud/cloud_file.hpp"
#include "cloud/cloud_spec.hpp"

namespace lb {

struct VoxelGrid {
  Point voxel{1, 1, 1};
  Point origin{0, 0, 0};
  std::optional<PointRange> range;
};

bool is_finite(const Point& point);
// Of the finite points, with the upper end included; none if there are none.
std::optional<PointRange> bounds_of(const std::vector<Point>& points);
bool in_range(const Point& point, const std::optional<PointRange>& range);

// The cell floor((point - origin) / voxel) of each finite point in range, repeats included.
// Throws InputError, with the cloud's name, if one does not fit in 32 bits.
std::vector<Coord> cells_of(const FileCloud& cloud, const VoxelGrid& grid, const std::string& name);

// Sorts the rows and drops repeats.
void sort_distinct(std::vector<Coord>& coords);

}  // namespace lb
