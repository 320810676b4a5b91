#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "reference/pose.hpp"

namespace lb::worker {

// One of the rows or points that a problem is given.
struct Site {
  enum class Kind { input, target, point } kind;
  size_t index;
  auto operator<=>(const Site&) const = default;
};

// Up to `count` sites, nearest first, around a voxel of the pass's output or else around the first site.
std::vector<Site> nearest_sites(const Problem& problem, const std::optional<Coord>& voxel, size_t count);

// The same layer on these sites alone, in their old order.
reference::Posed excerpt_of(const Problem& problem, std::vector<Site> sites);

}  // namespace lb::worker
