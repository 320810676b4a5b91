// Voxelize and devoxelize are each other's gradients: a pass either reads voxels into points, through the
// points' table, or sums points into voxels.
#include "kernels/choice/families.hpp"

#include "kernels/pool/grouped.hpp"
#include "kernels/pool/operands.hpp"

namespace latticebench::kernels {
namespace {

bool writes_voxels(const Layer& layer) { return (layer.op == Op::voxelize) != layer.is_backward(); }
int voxel_count(const Task& task) { return task.layer.op == Op::voxelize ? task.rows_out : task.rows_in; }

// The points' edges, listed by voxel.
Groups voxel_groups(Call& call) {
  return groups_of(
      call, points_key(call.task), [](Call& asking) { return point_edges(asking).table; },
      voxel_count(call.task));
}

LocalPool voxel_pool_of(Call& call) {
  const PointEdges edges = point_edges(call);
  const Table voxels{.rows = voxel_count(call.task)};
  const bool voxelises = call.layer.op == Op::voxelize;
  LocalPool local{pool_of(call.layer), voxelises ? voxels : edges.table, voxelises ? edges.table : voxels};
  local.edge_weights = edges.weights;
  if (local.pool.kind == PoolKind::mean) local.totals = voxel_groups(call).sizes;
  return local;
}

class VoxelGather final : public Family {
 public:
  VoxelGather()
      : Family({"voxel_gather", DeviceKind::cuda,
                "each voxel reads its sorted points, and each point its voxels", voxel_operators(),
                all_but_wgrad(), every_dtype()}) {}

  void execute(Call& call) const override {
    const LocalPool local = voxel_pool_of(call);
    if (!writes_voxels(call.layer)) return pool_by_gathering(call, local, kUsualWalk);
    const Groups groups = voxel_groups(call);
    char* workspace = call.workspace.take<char>(short_groups_workspace(local.pool, groups));
    if (call.runs())
      pool_short_groups(local.pool, groups, local.edge_weights, call.source(), call.target(), workspace,
                        call.stream);
  }
};

class VoxelScatter final : public Family {
 public:
  VoxelScatter()
      : Family({"voxel_scatter", DeviceKind::cuda, "each point adds itself to its voxels, by atomics",
                voxel_operators(), all_but_wgrad(), all_but_fp8()}) {}

  const char* obstacle(const Task& task) const override {
    return writes_voxels(task.layer) ? nullptr : "only runs the passes that write voxels";
  }
  void execute(Call& call) const override { pool_by_scattering(call, voxel_pool_of(call), Arrivals::many); }
};

}  // namespace

void add_voxel_families(Families& families) {
  families.push_back(std::make_unique<VoxelGather>());
  families.push_back(std::make_unique<VoxelScatter>());
}

}  // namespace latticebench::kernels
