#pragma once

#include <span>

#include "kernels/map/parts.hpp"

namespace latticebench::kernels::cpu {

struct Link {
  int32_t row;  // on the other side
  float weight;
};

// The edges of a pool, voxelize or devoxelize, row by row in a fixed order.
struct Links {
  const int64_t* starts = nullptr;
  const Link* links = nullptr;

  std::span<const Link> of_row(int64_t row) const { return {links + starts[row], links + starts[row + 1]}; }
};

Links links_of(Call& call, Direction direction);

}  // namespace latticebench::kernels::cpu
