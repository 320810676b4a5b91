#pragma once

#include <filesystem>

#include "cloud/cloud_spec.hpp"

namespace lb {

// Writes a generated cloud of one item in the format that the name's ending gives, and returns its point
// count. Voxels become points at their centres, or int32 rows in an .npy if the spec has no voxel size.
int64_t write_generated_cloud(const CloudSpec& spec, const std::filesystem::path& path);

}  // namespace lb
