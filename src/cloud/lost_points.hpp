#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cloud/cloud_file.hpp"

namespace lb {

// Why the scan, or a batch item that has points in it, is left with no cell. Any kernel would pass on it.
std::optional<std::string> why_lost(const FileCloud& cloud, const std::vector<Coord>& cells);

}  // namespace lb
