#pragma once

#include <optional>

#include "core/operands.hpp"

namespace lb::runner {

// What a wrong result was wrong on.
struct Evidence {
  std::optional<Operands> inputs;  // none if it failed before any launch
  std::optional<Coord> voxel;
};

}  // namespace lb::runner
