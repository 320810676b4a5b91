// Voxelize and devoxelize are each other's gradients: a pass either reads voxels into points, through the
// points' table, or sums points into voxels.
#include "kernels/pool/grouped.hpp"
#include "kernels/pool/local.hpp"
#include "variants/cuda/direct/point_edges.hpp"
#include "variants/cuda/direct/variants.hpp"

namespace lb::cuda {
namespace {

bool writes_voxels(const Layer& layer) { return (layer.op == Op::voxelize) != layer.is_backward(); }

class VoxelPlan : public Plan {
 protected:
  explicit VoxelPlan(PlanContext& context)
      : local_{pool_of(context.layer())},
        backward_(context.layer().is_backward()),
        stream_(stream_of(context)) {
    const PointEdges edges = point_edges(context);
    const kernels::Table voxels{nullptr, static_cast<int>(voxel_count(context.problem()))};
    const bool voxelises = context.layer().op == Op::voxelize;
    local_.gather = voxelises ? voxels : edges.table;
    local_.reversed = voxelises ? edges.table : voxels;
    local_.edge_weights = edges.weights;
    if (local_.pool.kind == kernels::PoolKind::mean) local_.totals = voxel_groups(context).sizes;
  }

  kernels::LocalPool local_;
  bool backward_;
  cudaStream_t stream_;
};

class ReadVoxels final : public VoxelPlan {
 public:
  explicit ReadVoxels(PlanContext& context) : VoxelPlan(context) {}

  void launch(const Buffers& buffers) override {
    if (backward_) {
      kernels::gather_pool_backward(local_, pool_gradient_of(buffers), kernels::kUsualWalk, nullptr, stream_);
    } else {
      kernels::gather_pool(local_, buffers.get(Role::features), buffers.get(Role::output),
                           kernels::kUsualWalk, stream_);
    }
  }
};

class GatherPoints final : public VoxelPlan {
 public:
  explicit GatherPoints(PlanContext& context) : VoxelPlan(context), groups_(voxel_groups(context)) {}

  void launch(const Buffers& buffers) override {
    kernels::pool_short_groups(local_.pool, groups_, local_.edge_weights,
                               buffers.get(backward_ ? Role::grad_output : Role::features),
                               buffers.get(backward_ ? Role::grad_features : Role::output), stream_);
  }

 private:
  kernels::Groups groups_;
};

class ScatterPoints final : public VoxelPlan {
 public:
  explicit ScatterPoints(PlanContext& context) : VoxelPlan(context) {
    const auto voxels = static_cast<int>(voxel_count(context.problem()));
    traits_.workspace_bytes = kernels::scatter_pool_workspace(local_.pool, voxels, kArrivals);
    traits_.deterministic = false;
  }

  void launch(const Buffers& buffers) override {
    if (backward_) {
      kernels::scatter_pool_backward(local_, pool_gradient_of(buffers), kArrivals, buffers.workspace,
                                     stream_);
    } else {
      kernels::scatter_pool(local_, buffers.get(Role::features), buffers.get(Role::output), kArrivals,
                            buffers.workspace, stream_);
    }
  }

 private:
  static constexpr kernels::Arrivals kArrivals = kernels::Arrivals::many;
};

VariantInfo voxel_info(std::string name, std::string summary, std::vector<Dtype> dtypes) {
  return {std::move(name),
          DeviceKind::cuda,
          std::move(summary),
          {Op::voxelize, Op::devoxelize},
          {Pass::forward, Pass::dgrad, Pass::one_shot},
          std::move(dtypes)};
}

class VoxelGather final : public Variant {
 public:
  VoxelGather()
      : Variant(voxel_info("voxel_gather", "each voxel reads its sorted points, and each point its voxels",
                           every_dtype())) {}

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& /*config*/) const override {
    if (writes_voxels(context.layer())) return std::make_unique<GatherPoints>(context);
    return std::make_unique<ReadVoxels>(context);
  }
};

class VoxelScatter final : public Variant {
 public:
  VoxelScatter()
      : Variant(voxel_info("voxel_scatter", "each point adds itself to its voxels, by atomics",
                           {Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16})) {}

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& /*config*/) const override {
    return std::make_unique<ScatterPoints>(context);
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& /*device*/) const override {
    if (writes_voxels(problem.layer)) return std::nullopt;
    return "only runs the passes that write voxels";
  }
};

}  // namespace

std::shared_ptr<const Variant> make_voxel_gather() { return std::make_shared<VoxelGather>(); }
std::shared_ptr<const Variant> make_voxel_scatter() { return std::make_shared<VoxelScatter>(); }

}  // namespace lb::cuda
