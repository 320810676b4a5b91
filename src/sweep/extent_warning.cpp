#include "sweep/extent_warning.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace lb {
namespace {

int64_t rows_outside(const Rows& rows, const Axes& extent) {
  return std::ranges::count_if(rows.coords, [&](const Coord& row) {
    return std::min({row.x, row.y, row.z}) < 0 || row.x >= extent[0] || row.y >= extent[1] ||
           row.z >= extent[2];
  });
}

std::string likely_cause(const Rows& rows, const Axes& extent) {
  const Axes reversed{extent[2], extent[1], extent[0]};
  if (rows_outside(rows, reversed) == 0) {
    return text(
        "They all fit {}: rows saved as z, y, x, as spconv's detectors keep them, need the extent in "
        "that order too, or the `fields` batch,z,y,x",
        axes_text(reversed));
  }
  if (rows_outside(rows, {INT32_MAX, INT32_MAX, INT32_MAX}) > 0) {
    return "An extent begins at 0, and some rows are negative: move the cloud's origin to its lowest corner";
  }
  return "Is it the extent of another level or voxel size, or is the cloud not cropped?";
}

}  // namespace

std::optional<std::string> extent_warning(const Layer& layer, const Rows& input) {
  if (!clips_rows(layer)) return std::nullopt;
  const Axes extent = layer.window.extent.value_or(Axes{});
  const int64_t outside = rows_outside(input, extent);
  if (outside == 0) return std::nullopt;
  return text("{} of {} input rows lie outside the `extent` {}, which clips their outputs. {}", outside,
              input.size(), axes_text(extent), likely_cause(input, extent));
}

}  // namespace lb
