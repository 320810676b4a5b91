#include "cloud/generators.hpp"

#include <algorithm>
#include <cmath>

#include "core/random.hpp"

namespace lb {
namespace {

Coord cell_at(int64_t x, int64_t y, int64_t z) {
  return {0, static_cast<int32_t>(x), static_cast<int32_t>(y), static_cast<int32_t>(z)};
}

// `count` distinct cells of a cube around 0 with about `room` cells for each, every choice equally likely.
std::vector<Coord> scattered_cells(int64_t count, int64_t room, Random& random) {
  int64_t side = 1;
  while (side * side * side < count * room) ++side;
  const int64_t volume = side * side * side;
  std::vector<Coord> cells;
  cells.reserve(count);
  for (int64_t i = 0; std::ssize(cells) < count; ++i) {
    if (random.real() * static_cast<double>(volume - i) >= static_cast<double>(count - std::ssize(cells)))
      continue;
    cells.push_back(cell_at(i / (side * side) - side / 2, i / side % side - side / 2, i % side - side / 2));
  }
  return cells;
}

// Cells of a coarse grid with this pitch, each moved by 0 to 3 so that they align with no stride.
std::vector<Coord> spaced_cells(int64_t count, int64_t pitch, Random& random) {
  std::vector<Coord> cells = scattered_cells(count, 2, random);
  for (Coord& cell : cells) {
    for (int32_t* axis : {&cell.x, &cell.y, &cell.z})
      *axis = static_cast<int32_t>(*axis * pitch + random.integer(0, 3));
  }
  return cells;
}

std::vector<Coord> solid_blocks(int64_t size, Random& random) {
  constexpr int64_t kSide = 16, kVolume = kSide * kSide * kSide;
  const std::vector<Coord> corners = spaced_cells((size + kVolume - 1) / kVolume, kSide + 8, random);
  std::vector<Coord> cells(size);
  for (int64_t i = 0; i < size; ++i) {
    const Coord& corner = corners[i / kVolume];
    cells[i] =
        cell_at(corner.x + i / (kSide * kSide) % kSide, corner.y + i / kSide % kSide, corner.z + i % kSide);
  }
  return cells;
}

// A level strip that is `width` cells wide in y and grows along x.
std::vector<Coord> flat_strip(int64_t size, int64_t width, Random& random) {
  const int64_t x = random.integer(-32, 32), y = random.integer(-32, 32), z = random.integer(-32, 32);
  std::vector<Coord> cells(size);
  for (int64_t i = 0; i < size; ++i) cells[i] = cell_at(x + i / width, y + i % width, z);
  return cells;
}

}  // namespace

std::vector<Coord> shell_voxels(int resolution) {
  const int64_t side = resolution, inner = std::max<int64_t>(2 * side - 5, 0);
  // Twice a cell's distance from the centre, squared.
  const auto square = [&](int64_t cell) { return (2 * cell - side + 1) * (2 * cell - side + 1); };
  std::vector<Coord> cells;
  cells.reserve(4 * side * side);
  for (int64_t x = 0; x < side; ++x) {
    for (int64_t y = 0; y < side; ++y) {
      const int64_t across = square(x) + square(y);
      if (across > side * side) continue;
      // The column's lower half is one run of z, and the upper half mirrors it.
      const auto reach = static_cast<int64_t>(std::sqrt(static_cast<double>(side * side - across)));
      const int64_t first = (side - reach) / 2;
      int64_t end = first;
      while (2 * end < side && 4 * (across + square(end)) >= inner * inner) ++end;
      for (int64_t z = first; z < end; ++z) cells.push_back(cell_at(x, y, z));
      for (int64_t z = std::max(end, side - end); z < side - first; ++z) cells.push_back(cell_at(x, y, z));
    }
  }
  return cells;
}

std::vector<Coord> pattern_voxels(Generator generator, int64_t size, uint64_t seed) {
  Random random(seed);
  switch (generator) {
    case Generator::isolated:
      return spaced_cells(size, 12, random);
    case Generator::line:
      return flat_strip(size, 1, random);
    case Generator::plane:
      return flat_strip(size, static_cast<int64_t>(std::ceil(std::sqrt(static_cast<double>(size)))), random);
    case Generator::blocks:
      return solid_blocks(size, random);
    default:
      return scattered_cells(size, 10, random);
  }
}

}  // namespace lb
