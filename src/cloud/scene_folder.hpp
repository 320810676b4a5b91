#pragma once

#include <filesystem>
#include <vector>

namespace lb {

// A scene is often kept as one array of positions, with its colours, normals and labels in arrays beside it;
// COLMAP keeps its cameras there. Drops those from what a folder or glob found. Throws InputError for an
// array that may be either.
void drop_scene_attributes(std::vector<std::filesystem::path>& files);

}  // namespace lb
