#pragma once

#include "cloud/format/ply/ply_header.hpp"
#include "core/rows.hpp"

namespace lb::format {

// The centres of the Gaussians in the binary body of PlayCanvas's compressed PLY.
std::vector<Point> read_packed_splats(std::string_view body, const PlyHeader& header);

}  // namespace lb::format
