#pragma once

#include "kernels/map/layouts.hpp"

// The edges between points and voxels. Positions are turned into cells in double precision; a point that is
// not finite, or whose cell lies outside int32, has no edge.
namespace latticebench::kernels {

struct PointSet {
  const double* positions = nullptr;  // [count, 3]
  const int32_t* batches = nullptr;   // [count], not negative
  int count = 0;
  double3 origin{0, 0, 0};
  double3 voxel{1, 1, 1};
};

// The cells that hold points, as generate_rows writes and counts them.
size_t voxel_scratch_bytes(int points, int capacity);
const int32_t* find_voxels(const PointSet& points, int4* voxels, int capacity, void* scratch,
                           cudaStream_t stream);

// The cells that a point at u, in cells, is joined to: floor(u), floor(u + 0.5), or floor(u) + {0, 1}^3.
enum class Reach { own_cell, nearest_cell, corners };

constexpr int taps_of(Reach reach) { return reach == Reach::corners ? 8 : 1; }

// Writes a table with a column for each point and, for corners, the trilinear weights in the same shape.
size_t point_table_scratch_bytes(const RowSet& voxels);
void build_point_table(const PointSet& points, const RowSet& voxels, Reach reach, int32_t* entries,
                       float* weights, void* scratch, cudaStream_t stream);

}  // namespace latticebench::kernels
