#pragma once

#include "kernels/pool/groups.hpp"
#include "variants/plan_context.hpp"

// The map products of voxelize and devoxelize.
namespace lb::cuda {

struct PointEdges {
  kernels::Table table;            // the voxels of each point
  const float* weights = nullptr;  // shaped like the table; null unless trilinear
};

// For voxelize, the voxels themselves are found on the GPU.
PointEdges point_edges(PlanContext& context);
// The same edges, listed by voxel.
kernels::Groups voxel_groups(PlanContext& context);

inline int64_t voxel_count(const Problem& problem) {
  return problem.layer.op == Op::voxelize ? problem.rows_out() : problem.rows_in();
}

}  // namespace lb::cuda
