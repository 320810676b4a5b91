#include "kernels/common/launch.cuh"
#include "kernels/map/generate.hpp"
#include "kernels/map/hash.cuh"
#include "kernels/voxel/points.hpp"

namespace latticebench::kernels {
namespace {

constexpr int32_t kNoBatch = -1;

struct Touch {
  int4 cell;  // in kNoBatch if there is none
  float weight;
};

// The bits of `corner` step along x, y and z, from the top.
__device__ __forceinline__ Touch touch(const PointSet& points, int64_t point, double rounding, int corner) {
  bool exists = true;
  double weight = 1;
  const auto along = [&](int axis, double origin, double voxel) {
    const double position = (points.positions[3 * point + axis] - origin) / voxel;
    const double below = floor(position + rounding);
    const bool above = (corner >> (2 - axis) & 1) != 0;
    const double cell = above ? below + 1 : below;
    exists = exists && cell >= INT32_MIN && cell <= INT32_MAX;  // false for NaN too
    weight *= above ? position - below : 1 - (position - below);
    return exists ? static_cast<int>(cell) : 0;
  };
  const int x = along(0, points.origin.x, points.voxel.x);
  const int y = along(1, points.origin.y, points.voxel.y);
  const int z = along(2, points.origin.z, points.voxel.z);
  return {{exists ? points.batches[point] : kNoBatch, x, y, z}, exists ? static_cast<float>(weight) : 0};
}

__global__ void point_cells_kernel(PointSet points, int4* cells) {
  await_previous_kernel();
  const int64_t point = thread_item();
  if (point < points.count) cells[point] = touch(points, point, 0, 0).cell;
}

__global__ void point_table_kernel(PointSet points, RowHash voxels, Reach reach, int32_t* entries,
                                   float* weights) {
  await_previous_kernel();
  const int64_t point = thread_item();
  if (point >= points.count) return;
  const Touch found = touch(points, point, reach == Reach::nearest_cell ? 0.5 : 0, blockIdx.y);
  const int64_t entry = int64_t{blockIdx.y} * points.count + point;
  entries[entry] = found.cell.x == kNoBatch ? -1 : find_row(voxels, found.cell);
  if (reach == Reach::corners) weights[entry] = found.weight;
}

struct VoxelScratch {
  int4* cells;
  char* generation;

  VoxelScratch(Arena& arena, int points, int capacity)
      : cells(arena.take<int4>(points)), generation(arena.take<char>(generation_scratch_bytes(capacity))) {}
};

}  // namespace

size_t voxel_scratch_bytes(int points, int capacity) {
  Arena arena;
  VoxelScratch(arena, points, capacity);
  return arena.bytes();
}

const int32_t* find_voxels(const PointSet& points, int4* voxels, int capacity, void* scratch,
                           cudaStream_t stream) {
  Arena arena(scratch);
  const VoxelScratch memory(arena, points.count, capacity);
  launch_early(point_cells_kernel, grid_for(points.count), stream, points, memory.cells);
  Generation distinct{{memory.cells, points.count}};
  distinct.lowest.x = kNoBatch + 1;
  return generate_rows(distinct, voxels, capacity, memory.generation, stream);
}

size_t point_table_scratch_bytes(const RowSet& voxels) { return row_hash_bytes(voxels.count); }

void build_point_table(const PointSet& points, const RowSet& voxels, Reach reach, int32_t* entries,
                       float* weights, void* scratch, cudaStream_t stream) {
  const RowHash index = build_row_hash(voxels, scratch, stream);
  Grid grid = grid_for(points.count);
  grid.blocks.y = taps_of(reach);
  launch_early(point_table_kernel, grid, stream, points, index, reach, entries, weights);
}

}  // namespace latticebench::kernels
