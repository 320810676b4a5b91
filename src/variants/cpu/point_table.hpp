#pragma once

#include "variants/cpu/links.hpp"

namespace lb::cpu {

// The voxels that each point touches: one, or the eight corners around it. An absent one is kNoRow.
struct PointTable {
  const Link* cells = nullptr;
  int64_t points = 0;
  int64_t per_point = 0;

  std::span<const Link> of_point(int64_t point) const {
    return {cells + point * per_point, static_cast<size_t>(per_point)};
  }
};

// For voxelize and devoxelize.
PointTable point_table(PlanContext& context);

}  // namespace lb::cpu
