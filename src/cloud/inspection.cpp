#include "cloud/inspection.hpp"

#include <algorithm>
#include <cmath>

#include "cloud/format/scan.hpp"
#include "cloud/tensor_stride.hpp"
#include "cloud/voxelise.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

constexpr int kLevels = 5;  // as deep as the usual U-Nets go
constexpr int64_t kEnoughToJudge = 100;

void measure_points(const std::vector<Point>& points, Inspection& found) {
  found.points = std::ssize(points);
  found.finite = std::ranges::count_if(points, is_finite);
  found.bounds = bounds_of(points);
  if (found.finite == 0) found.warnings.emplace_back("the file has no finite point, so a sweep refuses it");
}

// Scans at their usual voxel sizes have 2 to 15 neighbours a voxel, and a few points in each.
std::optional<std::string> voxel_size_warning(const Inspection& found) {
  if (found.finite < kEnoughToJudge) return std::nullopt;
  const LevelDensity& finest = found.levels.front();
  Point span{};
  for (int axis = 0; axis < 3; ++axis) span[axis] = found.bounds->max[axis] - found.bounds->min[axis];
  const double ground = std::max(span[0], span[1]);
  const std::string spans = text("the cloud spans {:.4g} by {:.4g} by {:.4g}", span[0], span[1], span[2]);
  if (ground > 0 && ground < (*found.voxel)[0] && span[2] > 100 * ground) {
    return text("x and y may be degrees and not lengths: {}. Project it first", spans);
  }
  if (finest.voxels >= kEnoughToJudge && finest.neighbours() < 1.25) {
    return text(
        "the voxel size looks too small: voxels have {:.2f} neighbours, self included, and {}. Are its "
        "units feet or millimetres?",
        finest.neighbours(), spans);
  }
  if (finest.voxels <= 8 * found.batches || (finest.voxels < 1000 && found.finite > 100 * finest.voxels)) {
    return text(
        "the voxel size looks too large: {} points fall into {} voxels, and {}. Is the size in the "
        "cloud's units?",
        found.finite, finest.voxels, spans);
  }
  return std::nullopt;
}

}  // namespace

Inspection inspect_cloud(const std::filesystem::path& file, std::optional<Point> voxel,
                         const FileReading& reading) {
  check_cloud_spec({.files = {file}, .voxel = voxel.value_or(Point{1, 1, 1}), .reading = reading});
  FileCloud cloud = read_cloud_file(file, reading);
  Inspection found{.batches = cloud.batches, .note = cloud.note, .voxel = voxel};
  measure_points(cloud.positions, found);
  if (!voxel && !cloud.holds_voxels) return found;

  found.voxel = voxel.value_or(Point{1, 1, 1});
  std::vector<Coord> rows = cells_of(cloud, {*found.voxel}, file.string());
  if (const auto warning = stride_warning(cloud, reading, *found.voxel, rows))
    found.warnings.push_back(*warning);
  cloud = {};
  sort_distinct(rows);
  found.levels = level_densities(std::move(rows), kLevels);
  if (const auto warning = voxel ? voxel_size_warning(found) : std::nullopt)
    found.warnings.push_back(*warning);
  return found;
}

Point parse_voxel_size(const std::string& typed) {
  std::vector<double> sizes;
  for (size_t start = 0; start <= typed.size();) {
    const size_t end = std::min(typed.find('x', start), typed.size());
    sizes.push_back(format::parse_real(typed.substr(start, end - start)).value_or(0));
    start = end + 1;
  }
  if (sizes.size() == 1) sizes.resize(3, sizes[0]);
  const auto is_size = [](double size) { return std::isnormal(size) && size > 0; };
  if (sizes.size() != 3 || !std::all_of(sizes.begin(), sizes.end(), is_size)) {
    throw InputError(
        text("the voxel size {} is not a number above 0 in the cloud's units, such as 0.05 or "
             "0.05x0.05x0.1",
             format::excerpt(typed)));
  }
  return {sizes[0], sizes[1], sizes[2]};
}

}  // namespace lb
