#include "cloud/lost_points.hpp"

#include <algorithm>

#include "cloud/voxelise.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

std::string cause_of_loss(const std::vector<Point>& points, bool are_voxels) {
  const std::optional<PointRange> bounds = bounds_of(points);
  if (!bounds) return text("none of its {} points is finite", points.size());
  const auto corner = [](const Point& at) { return text("[{:.6g}, {:.6g}, {:.6g}]", at[0], at[1], at[2]); };
  return text("`range` drops all of its {} {}, which lie between {} and {}", points.size(),
              are_voxels ? "voxels" : "points", corner(bounds->min), corner(bounds->max));
}

}  // namespace

std::optional<std::string> why_lost(const FileCloud& cloud, const std::vector<Coord>& cells) {
  if (cloud.positions.empty())
    return R"(it holds no points (a cloud that is meant to be empty is {"coords": []}))";
  if (cells.empty()) return cause_of_loss(cloud.positions, cloud.holds_voxels);
  std::vector<bool> has_cell(cloud.batches);
  for (const Coord& cell : cells) has_cell[cell.batch] = true;
  const auto lost = std::ranges::find_if(cloud.batch, [&](int32_t item) { return !has_cell[item]; });
  if (lost == cloud.batch.end()) return std::nullopt;
  std::vector<Point> own;
  for (size_t i = 0; i < cloud.batch.size(); ++i) {
    if (cloud.batch[i] == *lost) own.push_back(cloud.positions[i]);
  }
  return text("batch item {}: {}", *lost, cause_of_loss(own, cloud.holds_voxels));
}

}  // namespace lb
