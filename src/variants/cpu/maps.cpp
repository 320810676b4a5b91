#include "variants/cpu/maps.hpp"

#include <limits>
#include <numeric>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::cpu {
namespace {

// Outside int32, so no search finds it.
constexpr int64_t kNowhere = std::numeric_limits<int64_t>::min();

int64_t divide_down(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

// Solves fine = stride * coarse + dilation * tap - padding for the other level.
int64_t across_edge(const Window& window, int axis, int64_t position, int tap, bool from_coarse) {
  const int64_t stride = window.stride[axis];
  const int64_t shift = int64_t{window.dilation[axis]} * tap - window.padding[axis];
  if (from_coarse) return stride * position + shift;
  if (stride == 1) return position - shift;
  return (position - shift) % stride == 0 ? (position - shift) / stride : kNowhere;
}

// The half-open range that generated rows must lie in.
std::pair<int64_t, int64_t> generated_range(const Layer& layer, int axis) {
  using Limits = std::numeric_limits<int32_t>;
  constexpr int64_t kEnd = int64_t{Limits::max()} + 1;
  const Window& window = layer.window;
  if (!window.extent) return {Limits::min(), kEnd};
  const int64_t extent = (*window.extent)[axis];
  const int64_t stride = window.stride[axis];
  const int64_t overhang =
      int64_t{window.dilation[axis]} * (window.kernel[axis] - 1) + 1 - int64_t{2} * window.padding[axis];
  const int64_t end =
      layer.is_transposed() ? (extent - 1) * stride + overhang : divide_down(extent - overhang, stride) + 1;
  return {0, std::min(end, kEnd)};
}

// Sorts shares of the rows side by side, then merges neighbours.
void sort_distinct(std::vector<Coord>& rows) {
  constexpr int64_t kShares = 16;
  const int64_t share = divide_up(std::ssize(rows), kShares);
  const auto start_of = [&](int64_t i) { return rows.begin() + std::min(i * share, std::ssize(rows)); };
  for_each_item(kShares, 50 * share, [&](int64_t i) { std::sort(start_of(i), start_of(i + 1)); });
  for (int64_t run = 1; run < kShares; run *= 2) {
    for_each_item(kShares / (2 * run), 4 * run * share, [&](int64_t i) {
      std::inplace_merge(start_of(2 * i * run), start_of((2 * i + 1) * run), start_of((2 * i + 2) * run));
    });
  }
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
}

// Moves one axis of the rows to the output's level.
std::vector<Coord> spread_along(const Layer& layer, int axis, std::span<const Coord> rows) {
  constexpr std::array kAxes{&Coord::x, &Coord::y, &Coord::z};
  const Window& window = layer.window;
  const bool floors = layer.support == Support::floor;
  const int taps = floors ? 1 : window.kernel[axis];
  const auto [low, high] = generated_range(layer, axis);
  std::vector<Coord> spread;
  for (Coord row : rows) {
    const int64_t position = row.*kAxes[axis];
    for (int tap = 0; tap < taps; ++tap) {
      const int64_t reached = floors ? divide_down(position, window.stride[axis])
                                     : across_edge(window, axis, position, tap, layer.is_transposed());
      if (reached < low || reached >= high) continue;
      row.*kAxes[axis] = static_cast<int32_t>(reached);
      spread.push_back(row);
    }
  }
  sort_distinct(spread);
  return spread;
}

}  // namespace

Table build_table(const Layer& layer, const Sides& sides, Direction direction, int32_t* entries,
                  int32_t* slots) {
  const Window& window = layer.window;
  const CoordIndex index(sides.searched(direction), slots);
  const std::span<const Coord> listed = sides.listed(direction);
  const bool from_coarse = (direction == Direction::gather) != layer.is_transposed();
  for_each_item(std::ssize(listed), int64_t{20} * window.taps(), [&](int64_t row) {
    const Coord& coord = listed[row];
    int64_t entry = row;
    for (int tx = 0; tx < window.kernel[0]; ++tx) {
      const int64_t x = across_edge(window, 0, coord.x, tx, from_coarse);
      for (int ty = 0; ty < window.kernel[1]; ++ty) {
        const int64_t y = across_edge(window, 1, coord.y, ty, from_coarse);
        for (int tz = 0; tz < window.kernel[2]; ++tz, entry += std::ssize(listed)) {
          entries[entry] = index.find(coord.batch, x, y, across_edge(window, 2, coord.z, tz, from_coarse));
        }
      }
    }
  });
  return {entries, std::ssize(listed), window.taps()};
}

void build_pair_lists(const Table& table, std::span<Pair> pairs, int32_t* starts) {
  starts[0] = 0;
  for_each_item(table.taps, table.rows, [&](int tap) {
    const int32_t* inputs = table.of_tap(tap);
    starts[tap + 1] = static_cast<int32_t>(table.rows - std::count(inputs, inputs + table.rows, kNoRow));
  });
  const int64_t edges = std::accumulate(starts, starts + table.taps + 1, int64_t{0});
  if (edges != std::ssize(pairs)) throw WrongAnswer(text("found {} edges, not {}", edges, pairs.size()));
  std::partial_sum(starts, starts + table.taps + 1, starts);
  for_each_item(table.taps, table.rows, [&](int tap) {
    const int32_t* inputs = table.of_tap(tap);
    int32_t next = starts[tap];
    for (int32_t row = 0; row < table.rows; ++row) {
      if (inputs[row] != kNoRow) pairs[next++] = {inputs[row], row};
    }
  });
}

// A window is the product of its axes, so the rows can be spread one axis at a time, dropping repeats
// between.
void generate_rows(const Layer& layer, std::span<const Coord> input, std::span<Coord> output) {
  std::vector<Coord> rows = spread_along(layer, 2, input);
  for (const int axis : {1, 0}) rows = spread_along(layer, axis, rows);
  if (rows.size() != output.size()) {
    throw WrongAnswer(text("found {} output rows, not {}", rows.size(), output.size()));
  }
  std::ranges::copy(rows, output.begin());
}

}  // namespace lb::cpu
