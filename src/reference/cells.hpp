#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/layer.hpp"
#include "core/rows.hpp"
#include "core/tensor.hpp"

namespace lb::reference {

// Coordinates span all of int32, so a step from one needs more.
using Cell = std::array<int64_t, 3>;

inline Cell cell_of(const Coord& coord) { return {coord.x, coord.y, coord.z}; }
// None if the cell lies outside int32.
std::optional<Coord> coord_of(int32_t batch, const Cell& cell);
// "(0, 4, -2, 7)"
std::string coord_text(const Coord& coord);

constexpr int64_t floor_div(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

enum class Toward { fine, coarse };

// Calls visit(tap, cell) for each cell of the other level that fine = s*coarse + d*t - p joins to `from`.
template <class Visit>
void for_joined_cells(const Window& window, Toward toward, const Cell& from, Visit visit) {
  Cell cell{};
  const auto joins = [&](int axis, int t) {
    const int64_t stride = window.stride[axis];
    const int64_t shift = int64_t{window.dilation[axis]} * t - window.padding[axis];
    if (toward == Toward::fine) {
      cell[axis] = stride * from[axis] + shift;
      return true;
    }
    cell[axis] = (from[axis] - shift) / stride;
    return (from[axis] - shift) % stride == 0;
  };
  const Axes& kernel = window.kernel;
  for (int tx = 0; tx < kernel[0]; ++tx) {
    if (!joins(0, tx)) continue;
    for (int ty = 0; ty < kernel[1]; ++ty) {
      if (!joins(1, ty)) continue;
      for (int tz = 0; tz < kernel[2]; ++tz) {
        if (joins(2, tz)) visit((tx * kernel[1] + ty) * kernel[2] + tz, cell);
      }
    }
  }
}

// Finds rows by their coordinates. Throws InputError if two rows have the same.
class RowIndex {
 public:
  explicit RowIndex(const Rows& rows);
  // -1 if there is no such row.
  int32_t find(int32_t batch, const Cell& cell) const;

 private:
  uint64_t first_slot(const Coord& coord) const;
  void insert(int32_t row);

  const std::vector<Coord>* coords_;
  uint64_t mask_;
  Tensor slots_;
};

// The distinct coordinates, ascending, that append(item, coords) gives for `count` items.
// Throws InputError if they pass the limit on rows.
std::vector<Coord> distinct_coords(int64_t count, int64_t cost,
                                   const std::function<void(int64_t, std::vector<Coord>&)>& append);

// A point in cells from the origin; none if it is not finite.
std::optional<Point> grid_position(const Points& points, int64_t index);
// The cell floor(position + shift). Positions far outside int32 stay outside it.
Cell cell_below(const Point& position, double shift = 0);

}  // namespace lb::reference
