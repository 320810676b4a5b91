#pragma once

#include "cloud/format/ply/ply_header.hpp"
#include "core/rows.hpp"

namespace lb::format {

// The points of an ASCII body, however its lines break.
std::vector<Point> read_ascii_ply_body(const Lines& body, const PlyHeader& header);

}  // namespace lb::format
