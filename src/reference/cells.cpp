#include "reference/cells.hpp"

#include <atomic>
#include <bit>
#include <cmath>
#include <iterator>
#include <utility>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "reference/parallel.hpp"

namespace lb::reference {

std::optional<Coord> coord_of(int32_t batch, const Cell& cell) {
  const Coord coord{batch, static_cast<int32_t>(cell[0]), static_cast<int32_t>(cell[1]),
                    static_cast<int32_t>(cell[2])};
  if (coord.x != cell[0] || coord.y != cell[1] || coord.z != cell[2]) return std::nullopt;
  return coord;
}

std::string coord_text(const Coord& coord) {
  return text("({}, {}, {}, {})", coord.batch, coord.x, coord.y, coord.z);
}

RowIndex::RowIndex(const Rows& rows)
    : coords_(&rows.coords),
      mask_(std::bit_ceil(rows.coords.size() * 4 + 1) - 1),
      slots_(Element::i32, {static_cast<int64_t>(mask_ + 1)}) {
  auto* slots = slots_.as<int32_t>();
  for_chunks(slots_.size(), 16 * kElementGrain,
             [&](int64_t first, int64_t last) { std::fill(slots + first, slots + last, -1); });
  for_chunks(rows.size(), kElementGrain / 4, [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row) insert(static_cast<int32_t>(row));
  });
}

// Runs of four cells along z start in the same cache line.
uint64_t RowIndex::first_slot(const Coord& coord) const {
  const auto joined = [](int32_t high, int32_t low) {
    return uint64_t{static_cast<uint32_t>(high)} << 32 | static_cast<uint32_t>(low);
  };
  const uint64_t run = mix_bits(mix_bits(joined(coord.batch, coord.x)) + joined(coord.y, coord.z >> 2));
  return (run ^ static_cast<uint64_t>(coord.z & 3) << 2) & mask_;
}

void RowIndex::insert(int32_t row) {
  const Coord& coord = (*coords_)[row];
  for (uint64_t slot = first_slot(coord);; slot = (slot + 1) & mask_) {
    int32_t held = -1;
    if (std::atomic_ref(slots_.as<int32_t>()[slot]).compare_exchange_strong(held, row)) return;
    if ((*coords_)[held] == coord) {
      throw InputError(text("rows {} and {} repeat the coordinates {}", std::min(held, row),
                            std::max(held, row), coord_text(coord)));
    }
  }
}

int32_t RowIndex::find(int32_t batch, const Cell& cell) const {
  const std::optional<Coord> coord = coord_of(batch, cell);
  if (!coord) return -1;
  for (uint64_t slot = first_slot(*coord);; slot = (slot + 1) & mask_) {
    const int32_t held = slots_.as<int32_t>()[slot];
    if (held < 0 || (*coords_)[held] == *coord) return held;
  }
}

std::vector<Coord> distinct_coords(int64_t count, int64_t cost,
                                   const std::function<void(int64_t, std::vector<Coord>&)>& append) {
  const int64_t grain = rows_per_chunk(cost);
  std::vector<std::vector<Coord>> runs(chunk_count(count, grain));
  for_chunks(count, grain, [&](int64_t first, int64_t last) {
    std::vector<Coord> run;
    for (int64_t item = first; item < last; ++item) append(item, run);
    std::sort(run.begin(), run.end());
    runs[first / grain].assign(run.begin(), std::unique(run.begin(), run.end()));
  });
  for (int64_t gap = 1; gap < std::ssize(runs); gap *= 2) {
    for_chunks(std::ssize(runs), 2 * gap, [&](int64_t first, int64_t last) {
      if (first + gap >= last) return;
      const std::vector<Coord> left = std::exchange(runs[first], {});
      const std::vector<Coord> right = std::exchange(runs[first + gap], {});
      runs[first].reserve(left.size() + right.size());
      std::set_union(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(runs[first]));
      if (std::ssize(runs[first]) > limits::kRows) {
        throw InputError(text("the layer has more than {} output rows", limits::kRows));
      }
    });
  }
  return runs.empty() ? std::vector<Coord>{} : std::move(runs[0]);
}

std::optional<Point> grid_position(const Points& points, int64_t index) {
  Point position{};
  for (int axis = 0; axis < 3; ++axis) {
    if (!std::isfinite(points.positions[index][axis])) return std::nullopt;
    position[axis] = (points.positions[index][axis] - points.origin[axis]) / points.voxel[axis];
  }
  return position;
}

Cell cell_below(const Point& position, double shift) {
  constexpr double kFar = 0x1p40;
  Cell cell{};
  for (int axis = 0; axis < 3; ++axis) {
    cell[axis] = static_cast<int64_t>(std::floor(std::clamp(position[axis] + shift, -kFar, kFar)));
  }
  return cell;
}

}  // namespace lb::reference
