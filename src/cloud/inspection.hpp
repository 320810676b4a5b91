#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cloud/cloud_spec.hpp"
#include "cloud/density.hpp"

namespace lb {

struct Inspection {
  int64_t points = 0, finite = 0;
  int batches = 1;
  std::optional<PointRange> bounds;  // of the finite points, both ends included
  std::string note;
  std::optional<Point> voxel;        // as asked, or 1 for a file of voxels
  std::vector<LevelDensity> levels;  // empty without a voxel size
  std::vector<std::string> warnings;
};

Inspection inspect_cloud(const std::filesystem::path& file, std::optional<Point> voxel,
                         const FileReading& reading);

// "0.05", or per axis "0.05x0.05x0.1".
Point parse_voxel_size(const std::string& typed);

}  // namespace lb
