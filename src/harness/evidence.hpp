#pragma once

#include <optional>

#include "core/operands.hpp"
#include "core/result.hpp"

namespace lb::harness {

// What a wrong result was wrong on.
struct Evidence {
  std::optional<Operands> inputs;  // none if it failed before any launch
  std::optional<Coord> voxel;
  std::optional<ErrorSummary> error;
};

}  // namespace lb::harness
