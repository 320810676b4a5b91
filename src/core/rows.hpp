#pragma once

#include <array>
#include <atomic>
#include <compare>
#include <cstdint>
#include <memory>
#include <vector>

namespace lb {

// Ordered by batch, then x, y and z.
struct Coord {
  int32_t batch = 0, x = 0, y = 0, z = 0;
  auto operator<=>(const Coord&) const = default;
};

// The distinct voxels of a sparse tensor.
struct Rows {
  std::vector<Coord> coords;
  int batches = 1;  // empty items included
  uint64_t id = 0;  // unique in the process, so that maps can be cached by it

  int64_t size() const { return static_cast<int64_t>(coords.size()); }
};
using SharedRows = std::shared_ptr<const Rows>;

inline SharedRows make_rows(std::vector<Coord> coords, int batches = 1) {
  static std::atomic<uint64_t> last_id = 0;
  return std::make_shared<const Rows>(Rows{std::move(coords), batches, ++last_id});
}

using Point = std::array<double, 3>;

// The points that voxelize reads and devoxelize writes, and their grid. Points may be non-finite.
struct Points {
  std::vector<Point> positions;
  std::vector<int32_t> batch;
  int batches = 1;
  Point voxel{1, 1, 1};
  Point origin{0, 0, 0};

  int64_t size() const { return static_cast<int64_t>(positions.size()); }
};
using SharedPoints = std::shared_ptr<const Points>;

}  // namespace lb
