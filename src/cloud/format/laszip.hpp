#pragma once

#include <filesystem>
#include <vector>

#include "core/rows.hpp"

namespace lb::format {

// The stored X, Y and Z of a compressed LAS file, before scale and offset. LASzip is loaded on first use;
// without it the InputError says how to convert the file.
std::vector<Point> read_laz_integers(const std::filesystem::path& path, int64_t count);

}  // namespace lb::format
