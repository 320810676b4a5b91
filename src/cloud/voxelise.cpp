#include "cloud/voxelise.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

constexpr int64_t kWorthThreads = 1 << 18;

// Rows as single integers with the same order, if their bounding box needs at most 63 bits.
class KeyPacking {
 public:
  explicit KeyPacking(const std::vector<Coord>& coords) : low_(fields(coords[0])) {
    Fields high = low_;
    for (const Coord& coord : coords) {
      const Fields values = fields(coord);
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        low_[i] = std::min(low_[i], values[i]);
        high[i] = std::max(high[i], values[i]);
      }
    }
    for (int i = 0; i < 4; ++i) bits_[i] = static_cast<int>(std::bit_width<uint64_t>(high[i] - low_[i]));
  }

  int bits() const { return bits_[0] + bits_[1] + bits_[2] + bits_[3]; }

  uint64_t pack(const Coord& coord) const {
    const Fields values = fields(coord);
    uint64_t key = 0;
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) key = key << bits_[i] | (values[i] - low_[i]);
    return key;
  }

  Coord unpack(uint64_t key) const {
    std::array<int32_t, 4> values{};
#pragma GCC unroll 4
    for (int i = 3; i >= 0; --i) {
      values[i] = static_cast<int32_t>(low_[i] + (key & ((uint64_t{1} << bits_[i]) - 1)));
      key >>= bits_[i];
    }
    return {values[0], values[1], values[2], values[3]};
  }

 private:
  using Fields = std::array<int64_t, 4>;
  static Fields fields(const Coord& coord) { return {coord.batch, coord.x, coord.y, coord.z}; }

  Fields low_;
  std::array<int, 4> bits_{};
};

// Least significant digit first. Each thread counts and moves whole parts of the input.
void radix_sort(std::vector<uint64_t>& keys, int bits) {
  constexpr int kDigitBits = 10, kDigits = 1 << kDigitBits;
  const int64_t count = std::ssize(keys), parts = count > kWorthThreads ? 16 : 1;
  std::vector<uint64_t> moved(count);
  for (int shift = 0; shift < bits; shift += kDigitBits) {
    std::vector<std::array<int64_t, kDigits>> places(parts);
    const auto for_each_key = [&](auto visit) {
#pragma omp parallel for if (parts > 1)
      for (int64_t part = 0; part < parts; ++part) {
        const int64_t end = count * (part + 1) / parts;
        for (int64_t i = count * part / parts; i < end; ++i)
          visit(places[part][(keys[i] >> shift) % kDigits], keys[i]);
      }
    };
    for_each_key([](int64_t& tally, uint64_t /*key*/) { ++tally; });
    int64_t next = 0;
    for (int digit = 0; digit < kDigits; ++digit) {
      for (auto& part : places) next += std::exchange(part[digit], next);
    }
    for_each_key([&](int64_t& place, uint64_t key) { moved[place++] = key; });
    keys.swap(moved);
  }
}

}  // namespace

bool is_finite(const Point& point) {
  return std::isfinite(point[0]) && std::isfinite(point[1]) && std::isfinite(point[2]);
}

std::optional<PointRange> bounds_of(const std::vector<Point>& points) {
  std::optional<PointRange> bounds;
  for (const Point& point : points) {
    if (!is_finite(point)) continue;
    if (!bounds) bounds = {point, point};
    for (int axis = 0; axis < 3; ++axis) {
      bounds->min[axis] = std::min(bounds->min[axis], point[axis]);
      bounds->max[axis] = std::max(bounds->max[axis], point[axis]);
    }
  }
  return bounds;
}

bool in_range(const Point& point, const std::optional<PointRange>& range) {
  for (int axis = 0; range && axis < 3; ++axis) {
    if (point[axis] < range->min[axis] || point[axis] >= range->max[axis]) return false;
  }
  return true;
}

std::vector<Coord> cells_of(const FileCloud& cloud, const VoxelGrid& grid, const std::string& name) {
  constexpr int32_t kDropped = -1;
  const int64_t count = std::ssize(cloud.positions);
  std::vector<Coord> cells(count, Coord{kDropped});
  int64_t first_too_far = count;
#pragma omp parallel for reduction(min : first_too_far) if (count > kWorthThreads)
  for (int64_t i = 0; i < count; ++i) {
    const Point& point = cloud.positions[i];
    if (!is_finite(point) || !in_range(point, grid.range)) continue;
    std::array<int32_t, 3> cell{};
    for (int axis = 0; axis < 3; ++axis) {
      const double place = std::floor((point[axis] - grid.origin[axis]) / grid.voxel[axis]);
      if (place >= std::numeric_limits<int32_t>::min() && place <= std::numeric_limits<int32_t>::max()) {
        cell[axis] = static_cast<int32_t>(place);
      } else {
        first_too_far = std::min(first_too_far, i);
      }
    }
    cells[i] = {cloud.batch.empty() ? 0 : cloud.batch[i], cell[0], cell[1], cell[2]};
  }
  if (first_too_far < count) {
    const auto [x, y, z] = cloud.positions[first_too_far];
    throw InputError(
        text("{}: the cell of the point ({}, {}, {}) does not fit in 32 bits; use a larger `voxel`, an "
             "`origin` near the points or a `range`",
             name, x, y, z));
  }
  std::erase_if(cells, [](const Coord& cell) { return cell.batch == kDropped; });
  return cells;
}

void sort_distinct(std::vector<Coord>& coords) {
  if (std::adjacent_find(coords.begin(), coords.end(), std::greater_equal<>()) == coords.end()) return;
  const KeyPacking packing(coords);
  if (packing.bits() > 63) {
    std::sort(coords.begin(), coords.end());
    coords.erase(std::unique(coords.begin(), coords.end()), coords.end());
    return;
  }
  std::vector<uint64_t> keys(coords.size());
  std::transform(coords.begin(), coords.end(), keys.begin(),
                 [&](const Coord& row) { return packing.pack(row); });
  radix_sort(keys, packing.bits());
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  coords.resize(keys.size());
  std::transform(keys.begin(), keys.end(), coords.begin(), [&](uint64_t key) { return packing.unpack(key); });
}

}  // namespace lb
