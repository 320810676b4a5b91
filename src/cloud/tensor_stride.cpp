#include "cloud/tensor_stride.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cloud/format/matrix.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

// 0 if the axis has too few cells to tell.
int axis_stride(const std::vector<Coord>& rows, int32_t Coord::*axis) {
  int64_t stride = 0, low = rows[0].*axis, high = low;
  for (const Coord& row : rows) {
    stride = std::gcd(stride, int64_t{row.*axis});
    if (stride == 1) return 1;
    low = std::min<int64_t>(low, row.*axis);
    high = std::max<int64_t>(high, row.*axis);
  }
  return stride > 0 && high - low >= 3 * stride ? static_cast<int>(stride) : 0;
}

}  // namespace

void divide_by_stride(FileCloud& cloud, const Axes& stride) {
  for (Point& point : cloud.positions) {
    for (int axis = 0; axis < 3; ++axis) {
      if (std::fabs(std::fmod(point[axis], stride[axis])) > 0) {
        throw InputError(text("{} = {} is no multiple of the `tensor_stride` {}", "xyz"[axis], point[axis],
                              axes_text(stride)));
      }
      point[axis] /= stride[axis];
    }
  }
  cloud.holds_voxels = true;
}

std::optional<Axes> common_stride(const std::vector<Coord>& rows) {
  if (std::ssize(rows) < format::kEnoughRows) return std::nullopt;
  constexpr std::array kAxes{&Coord::x, &Coord::y, &Coord::z};
  Axes stride{};
  for (int axis = 0; axis < 3; ++axis) stride[axis] = axis_stride(rows, kAxes[axis]);
  const int largest = std::max({stride[0], stride[1], stride[2]});
  if (largest <= 1) return std::nullopt;
  for (int axis = 0; axis < 3; ++axis) {
    const auto divides = [&](const Coord& row) { return row.*kAxes[axis] % largest == 0; };
    if (stride[axis] == 0) stride[axis] = std::ranges::all_of(rows, divides) ? largest : 1;
  }
  return stride;
}

std::string stride_remark(const Axes& stride) {
  return text(
      "the coordinates are all multiples of the stride {}, which leaves voxels without neighbours; a deeper "
      "level of MinkowskiEngine counts the finest cells so",
      axes_text(stride));
}

std::optional<std::string> stride_warning(const FileCloud& cloud, const FileReading& reading,
                                          const Point& voxel, const std::vector<Coord>& cells) {
  const bool are_as_stored = cloud.holds_voxels && !reading.tensor_stride && voxel == Point{1, 1, 1};
  const auto stride = are_as_stored ? common_stride(cells) : std::nullopt;
  if (!stride) return std::nullopt;
  return text("{}. Set `tensor_stride` to {} to divide them, or to 1 to keep them", stride_remark(*stride),
              axes_text(*stride));
}

}  // namespace lb
