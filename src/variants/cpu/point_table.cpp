#include "variants/cpu/point_table.hpp"

#include <cmath>

namespace lb::cpu {
namespace {

class PointTableProduct : public MapProduct {
 public:
  explicit PointTableProduct(PlanContext& context) : points_(context.problem().points) {
    const Problem& problem = context.problem();
    if (problem.layer.op == Op::devoxelize) {
      const bool nearest = problem.layer.interpolation == Interpolation::nearest;
      rounding_ = nearest ? 0.5 : 0;
      corners_ = nearest ? 1 : 8;
    }
    voxels_ = given_rows(context, problem.layer.op == Op::voxelize ? problem.output : problem.input);
    positions_ = context.given("points", points_, points_->positions);
    batches_ = context.given("point batches", points_, points_->batch);
    cells_ = context.keep<Link>(points_->size() * corners_);
    slots_ =
        static_cast<int32_t*>(context.scratch(sizeof(int32_t) * CoordIndex::slot_count(std::ssize(voxels_))));
  }

  void build() override {
    const CoordIndex index(voxels_, slots_);
    for_each_item(points_->size(), 30 * corners_, [&](int64_t point) {
      for (int corner = 0; corner < corners_; ++corner) {
        cells_[point * corners_ + corner] = find_corner(index, point, corner);
      }
    });
  }

  PointTable table() const { return {cells_, points_->size(), corners_}; }

 private:
  Link find_corner(const CoordIndex& index, int64_t point, int corner) const {
    constexpr double kPastInt32 = 0x1p32;
    std::array<int64_t, 3> cell{};
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const double position = (positions_[point][axis] - points_->origin[axis]) / points_->voxel[axis];
      if (std::isnan(position) || std::abs(position) > kPastInt32) return {kNoRow, 0};
      const double below = std::floor(position + rounding_);
      const int above = corner >> axis & 1;
      cell[axis] = static_cast<int64_t>(below) + above;
      if (corners_ > 1) weight *= above == 1 ? position - below : 1 - (position - below);
    }
    return {index.find(batches_[point], cell[0], cell[1], cell[2]), static_cast<float>(weight)};
  }

  SharedPoints points_;
  double rounding_ = 0;
  int64_t corners_ = 1;
  std::span<const Coord> voxels_;
  const Point* positions_ = nullptr;
  const int32_t* batches_ = nullptr;
  Link* cells_ = nullptr;
  int32_t* slots_ = nullptr;
};

}  // namespace

PointTable point_table(PlanContext& context) {
  const std::string key =
      edges_key(context.problem(), Direction::gather) + name_of(context.layer().interpolation);
  return context.product<PointTableProduct>("point cells", key).table();
}

}  // namespace lb::cpu
