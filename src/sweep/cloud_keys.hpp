#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cloud/cloud_spec.hpp"
#include "core/json/json_node.hpp"

namespace lb {

// A cloud's settings, checked. Its `files` are still as typed.
CloudSpec parse_cloud(const JsonNode& object);

// "batch,x,y,z", or a list of those names.
FieldPlaces parse_fields(const JsonNode& value);

// Each file, folder or glob is looked for in these folders in turn. Throws the first folder's InputError.
std::vector<std::filesystem::path> locate_files(const std::vector<std::filesystem::path>& typed,
                                                const std::vector<std::filesystem::path>& folders);

Point parse_point(const JsonNode& value);
// A positive number, or one per axis.
Point parse_voxel(const JsonNode& value);

}  // namespace lb
