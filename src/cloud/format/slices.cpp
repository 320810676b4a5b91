#include "cloud/format/slices.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "core/random.hpp"

namespace lb::format {
namespace {

template <size_t kSize>
uint64_t key_of(const std::array<double, kSize>& cell) {
  uint64_t key = 0;
  // Adding 0 joins -0 with 0.
  for (const double value : cell) key = random_bits(key, std::bit_cast<uint64_t>(value + 0.0));
  return key;
}

std::array<double, 4> row_of(const Matrix& cells, int64_t row) {
  return {cells.at(row, 0), cells.at(row, 1), cells.at(row, 2), cells.at(row, 3)};
}

bool is_cell(const Point& point) {
  return std::ranges::all_of(point,
                             [](double value) { return is_whole(value) && std::fabs(value) <= INT32_MAX; });
}

}  // namespace

Slices slices_along(const Matrix& cells, size_t column) {
  constexpr int64_t kUneven = 8;
  std::map<double, int64_t> by_value;
  for (int64_t row = 0; row < cells.rows; ++row) ++by_value[cells.at(row, column)];
  std::vector<int64_t> sizes;
  sizes.reserve(by_value.size());
  for (const auto& [value, size] : by_value) sizes.push_back(size);
  std::ranges::sort(sizes);
  const int64_t usual = sizes[sizes.size() / 2];
  Slices slices{.are_even = sizes.back() <= kUneven * usual && usual <= kUneven * sizes.front()};

  const double low = by_value.begin()->first, high = by_value.rbegin()->first;
  if (low == high) return slices;
  std::vector<std::array<uint64_t, 2>> probes;  // of a row's cell in the next slice, and in a far one
  std::unordered_map<uint64_t, bool> is_present;
  for (const int64_t row : sample_places(cells.rows, 1024)) {
    std::array<double, 4> next = row_of(cells, row), far = next;
    const double own = next[column], span = high - low + 1;
    next[column] = own < high ? own + 1 : own - 1;
    far[column] =
        span < 4 ? next[column] : low + std::fmod(own - low + std::max(2.0, std::floor(span / 3)), span);
    for (const uint64_t key : probes.emplace_back(std::array{key_of(next), key_of(far)}))
      is_present[key] = false;
  }
  for (int64_t row = 0; row < cells.rows; ++row) {
    if (const auto probe = is_present.find(key_of(row_of(cells, row))); probe != is_present.end())
      probe->second = true;
  }
  const auto found = [&](size_t which) {
    return static_cast<double>(
        std::ranges::count_if(probes, [&](const auto& keys) { return is_present[keys[which]]; }));
  };
  const double near = found(0), far = found(1);
  slices.are_coherent = near > 1.25 * far + 3 * std::sqrt(near + far);
  slices.are_extruded = near > 0.8 * static_cast<double>(probes.size());
  return slices;
}

bool has_stacks(const Matrix& cells) {
  const auto key = [&](int64_t row) {
    return key_of(Point{cells.at(row, 0), cells.at(row, 1), cells.at(row, 2)});
  };
  std::unordered_map<uint64_t, double> fourths;
  for (const int64_t row : sample_places(cells.rows, 1024)) fourths[key(row)] = cells.at(row, 3);
  for (int64_t row = 0; row < cells.rows; ++row) {
    const auto sampled = fourths.find(key(row));
    if (sampled != fourths.end() && sampled->second != cells.at(row, 3)) return true;
  }
  return false;
}

bool are_cells(const std::vector<Point>& positions) {
  if (std::ssize(positions) < kEnoughRows || !std::ranges::all_of(positions, is_cell)) return false;
  const std::vector<int64_t> sample = sample_places(std::ssize(positions), 64);
  // A deeper level's neighbours are a stride away.
  std::array<int64_t, 3> step{};
  for (const int64_t i : sample) {
    for (int axis = 0; axis < 3; ++axis)
      step[axis] = std::gcd(step[axis], static_cast<int64_t>(positions[i][axis]));
  }
  std::unordered_set<uint64_t> around;
  for (const int64_t i : sample) {
    for (int tap = 0; tap < 27; ++tap) {
      const std::array<int64_t, 3> by{tap / 9 - 1, tap / 3 % 3 - 1, tap % 3 - 1};
      Point cell = positions[i];
      for (int axis = 0; axis < 3; ++axis) cell[axis] += static_cast<double>(by[axis] * step[axis]);
      if (cell != positions[i]) around.insert(key_of(cell));
    }
  }
  int neighbours = 0;
  return std::ranges::any_of(
      positions, [&](const Point& cell) { return around.erase(key_of(cell)) > 0 && ++neighbours >= 4; });
}

}  // namespace lb::format
