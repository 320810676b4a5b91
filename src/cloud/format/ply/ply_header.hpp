#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "cloud/format/scan.hpp"

namespace lb::format {

struct PlyProperty {
  std::string_view name;
  NumberType type;
  std::optional<NumberType> length_type;  // of a list
  int axis = -1;                          // 0 to 2 for a vertex's x, y and z
};

struct PlyElement {
  std::string_view name;
  int64_t count = 0;
  std::vector<PlyProperty> properties;
  bool holds_points = false;

  // What a message calls them.
  std::string items() const;
};

struct PlyHeader {
  bool ascii = false;
  bool packed_splats = false;        // the vertices have a packed_position, and no axes
  std::vector<PlyElement> elements;  // those that take room in the body; at most one holds the points
};

// Leaves `lines` at the body.
PlyHeader read_ply_header(Lines& lines);

}  // namespace lb::format
