#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cloud/cloud_spec.hpp"

namespace lb {

// The cells of a cube that lie in the outer 2.5 cells of its inscribed ball, sorted.
std::vector<Coord> shell_voxels(int resolution);

// Exactly `size` distinct voxels in batch 0, for any generator but shell and street.
std::vector<Coord> pattern_voxels(Generator generator, int64_t size, uint64_t seed);

// One turn of a 64-beam LiDAR on a car in a seeded street, in metres: exactly `size` points, or about
// 120,000.
std::vector<Point> street_scan(std::optional<int64_t> size, uint64_t seed);

}  // namespace lb
