#pragma once

#include <cstdint>
#include <vector>

#include "core/rows.hpp"

namespace lb {

// Rows by their count of 3x3x3 neighbours, self included: 28 bins. The rows are sorted and distinct.
std::vector<int64_t> neighbour_histogram(const std::vector<Coord>& sorted);

struct LevelDensity {
  int64_t stride = 1;
  int64_t voxels = 0;
  int64_t edges = 0;  // of a 3x3x3 submanifold layer

  double neighbours() const {
    return voxels > 0 ? static_cast<double>(edges) / static_cast<double>(voxels) : 0;
  }
};

// The rows themselves, then each level that halving the coordinates gives.
std::vector<LevelDensity> level_densities(std::vector<Coord> sorted, int levels);

}  // namespace lb
