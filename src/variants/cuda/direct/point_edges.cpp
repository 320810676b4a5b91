#include "variants/cuda/direct/point_edges.hpp"

#include <bit>

#include "core/text.hpp"
#include "kernels/voxel/points.hpp"
#include "variants/cuda/bridge.hpp"
#include "variants/cuda/direct/groups.hpp"
#include "variants/cuda/map/products.hpp"

namespace lb::cuda {
namespace {

kernels::PointSet given_points(PlanContext& context) {
  static_assert(sizeof(Point) == 3 * sizeof(double));
  const SharedPoints& points = context.problem().points;
  const void* positions = context.given("points", points, points->positions);
  return {static_cast<const double*>(positions), context.given("point batches", points, points->batch),
          static_cast<int>(points->size()), std::bit_cast<double3>(points->origin),
          std::bit_cast<double3>(points->voxel)};
}

kernels::Reach reach_of(const Layer& layer) {
  if (layer.op == Op::voxelize) return kernels::Reach::own_cell;
  return layer.interpolation == Interpolation::nearest ? kernels::Reach::nearest_cell
                                                       : kernels::Reach::corners;
}

// A product keeps its points alive, so no others can take their address.
std::string points_key(const Problem& problem) {
  const SharedRows& voxels = problem.layer.op == Op::voxelize ? problem.output : problem.input;
  return text("points {} reach {} in {}", std::bit_cast<uintptr_t>(problem.points.get()),
              static_cast<int>(reach_of(problem.layer)), voxels->id);
}

class FoundVoxels final : public MapProduct {
 public:
  explicit FoundVoxels(PlanContext& context)
      : points_(given_points(context)),
        capacity_(static_cast<int>(context.problem().rows_out())),
        coords_(context.keep<int4>(capacity_)),
        scratch_(context.scratch(kernels::voxel_scratch_bytes(points_.count, capacity_))),
        stream_(stream_of(context)) {}

  void build() override { kernels::find_voxels(points_, coords_, capacity_, scratch_, stream_); }
  kernels::RowSet rows() const { return {coords_, capacity_}; }

 private:
  kernels::PointSet points_;
  int capacity_;
  int4* coords_;
  void* scratch_;
  cudaStream_t stream_;
};

kernels::RowSet voxel_rows(PlanContext& context) {
  if (context.layer().op == Op::devoxelize) return input_rows(context);
  return context.product<FoundVoxels>("output rows", points_key(context.problem())).rows();
}

class PointTable final : public MapProduct {
 public:
  explicit PointTable(PlanContext& context)
      : points_(given_points(context)),
        voxels_(voxel_rows(context)),
        reach_(reach_of(context.layer())),
        entries_(context.keep<int32_t>(entry_count())),
        weights_(reach_ == kernels::Reach::corners ? context.keep<float>(entry_count()) : nullptr),
        scratch_(context.scratch(kernels::point_table_scratch_bytes(voxels_))),
        stream_(stream_of(context)) {}

  void build() override {
    kernels::build_point_table(points_, voxels_, reach_, entries_, weights_, scratch_, stream_);
  }
  PointEdges edges() const { return {{entries_, points_.count, kernels::taps_of(reach_)}, weights_}; }

 private:
  size_t entry_count() const { return static_cast<size_t>(points_.count) * kernels::taps_of(reach_); }

  kernels::PointSet points_;
  kernels::RowSet voxels_;
  kernels::Reach reach_;
  int32_t* entries_;
  float* weights_;
  void* scratch_;
  cudaStream_t stream_;
};

}  // namespace

PointEdges point_edges(PlanContext& context) {
  return context.product<PointTable>("table", points_key(context.problem())).edges();
}

kernels::Groups voxel_groups(PlanContext& context) {
  const TableSource table = [](PlanContext& asking) { return point_edges(asking).table; };
  return groups_of(context, points_key(context.problem()), table, voxel_count(context.problem()));
}

}  // namespace lb::cuda
