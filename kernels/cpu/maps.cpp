// The CPU's forms of the steps in MapBuilders.
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "kernels/cpu/coord_index.hpp"
#include "kernels/map/builders.hpp"

namespace latticebench::kernels::cpu {
namespace {

// (batch, x, y, z), which sorts as rows do.
using Cell = std::array<int32_t, 4>;

// Outside int32, so no search finds it.
constexpr int64_t kNowhere = std::numeric_limits<int64_t>::min();

// Solves fine = stride * coarse + dilation * tap - padding for the other level.
int64_t across_edge(const Window& window, int axis, int64_t position, int tap, bool from_coarse) {
  const int64_t stride = window.stride[axis];
  const int64_t shift = int64_t{window.dilation[axis]} * tap - window.padding[axis];
  if (from_coarse) return stride * position + shift;
  if (stride == 1) return position - shift;
  return (position - shift) % stride == 0 ? (position - shift) / stride : kNowhere;
}

// Sorts shares of the rows side by side, then merges neighbours.
void sort_distinct(std::vector<Cell>& rows) {
  constexpr int64_t kShares = 16;
  const int64_t share = ceil_div<int64_t>(std::ssize(rows), kShares);
  const auto start_of = [&](int64_t i) { return rows.begin() + std::min(i * share, std::ssize(rows)); };
  for_each_item(kShares, 50 * share, [&](int64_t i) { std::sort(start_of(i), start_of(i + 1)); });
  for (int64_t run = 1; run < kShares; run *= 2) {
    for_each_item(kShares / (2 * run), 4 * run * share, [&](int64_t i) {
      std::inplace_merge(start_of(2 * i * run), start_of((2 * i + 1) * run), start_of((2 * i + 2) * run));
    });
  }
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
}

// Moves one axis of the rows to the other level.
void spread_along(const Generation& generation, int axis, std::vector<Cell>& rows) {
  const Cell low = std::bit_cast<Cell>(generation.lowest), high = std::bit_cast<Cell>(generation.highest);
  std::vector<Cell> spread;
  for (Cell row : rows) {
    if (row[0] < low[0] || row[0] > high[0]) continue;
    const int64_t position = row[axis + 1];
    for (int tap = 0; tap < generation.window.kernel[axis]; ++tap) {
      const int64_t reached = across_edge(generation.window, axis, position, tap, generation.rows_are_coarse);
      if (reached < low[axis + 1] || reached > high[axis + 1]) continue;
      row[axis + 1] = static_cast<int32_t>(reached);
      spread.push_back(row);
    }
  }
  sort_distinct(spread);
  rows = std::move(spread);
}

const int32_t* write_rows(const std::vector<Cell>& rows, int4* output, int capacity, void* scratch) {
  const int64_t written = std::ssize(rows) <= capacity ? std::ssize(rows) : 0;
  for (int row = 0; row < capacity; ++row) {
    output[row] =
        row < written ? std::bit_cast<int4>(rows[row]) : int4{kFillerBatch, INT32_MAX, INT32_MAX, row};
  }
  return new (scratch) int32_t(static_cast<int32_t>(std::min<size_t>(rows.size(), INT32_MAX)));
}

// A window is the product of its axes, so the rows can be spread one axis at a time, dropping repeats
// between.
const int32_t* spread_rows(const Generation& generation, int4* output, int capacity, void* scratch,
                           Stream /*stream*/) {
  std::vector<Cell> rows(generation.rows.count);
  std::transform(generation.rows.coords, generation.rows.coords + rows.size(), rows.begin(),
                 [](int4 row) { return std::bit_cast<Cell>(row); });
  for (const int axis : {2, 1, 0}) spread_along(generation, axis, rows);
  return write_rows(rows, output, capacity, scratch);
}

// In cells. False if the point is not finite, or far outside int32.
bool find_position(const PointSet& points, int64_t point, std::array<double, 3>& position) {
  const auto origin = std::bit_cast<std::array<double, 3>>(points.origin);
  const auto voxel = std::bit_cast<std::array<double, 3>>(points.voxel);
  for (int axis = 0; axis < 3; ++axis)
    position[axis] = (points.positions[3 * point + axis] - origin[axis]) / voxel[axis];
  return std::ranges::all_of(position, [](double value) { return std::abs(value) <= 0x1p32; });
}

const int32_t* list_voxels(const PointSet& points, int4* voxels, int capacity, void* scratch,
                           Stream /*stream*/) {
  std::vector<Cell> cells;
  const auto fits = [](double value) { return value >= -0x1p31 && value < 0x1p31; };
  const auto below = [](double value) { return static_cast<int32_t>(std::floor(value)); };
  for (int point = 0; point < points.count; ++point) {
    std::array<double, 3> at{};
    if (!find_position(points, point, at) || !std::ranges::all_of(at, fits)) continue;
    cells.push_back({points.batches[point], below(at[0]), below(at[1]), below(at[2])});
  }
  sort_distinct(cells);
  return write_rows(cells, voxels, capacity, scratch);
}

void find_point_cells(const PointSet& points, const RowSet& voxels, Reach reach, int32_t* entries,
                      float* weights, void* scratch, Stream /*stream*/) {
  const CoordIndex index(voxels, scratch);
  for_each_item(points.count, int64_t{30} * taps_of(reach), [&](int64_t point) {
    std::array<double, 3> position{};
    const bool is_placed = find_position(points, point, position);
    for (int64_t corner = 0; corner < taps_of(reach); ++corner) {
      std::array<int64_t, 3> cell{kNowhere};
      double weight = 1;
      for (int axis = 0; is_placed && axis < 3; ++axis) {
        const double below = std::floor(position[axis] + (reach == Reach::nearest_cell ? 0.5 : 0));
        const int64_t above = corner >> axis & 1;
        cell[axis] = static_cast<int64_t>(below) + above;
        weight *= above == 1 ? position[axis] - below : 1 - (position[axis] - below);
      }
      entries[corner * points.count + point] = index.find(points.batches[point], cell[0], cell[1], cell[2]);
      if (weights != nullptr) weights[corner * points.count + point] = static_cast<float>(weight);
    }
  });
}

void probe_table(const Lookup& lookup, int32_t* entries, void* scratch, Stream /*stream*/) {
  const Window& window = lookup.window;
  const CoordIndex index(lookup.sources, scratch);
  const bool from_coarse = lookup.queries_are_coarse;
  for_each_item(lookup.queries.count, int64_t{20} * window.taps(), [&](int64_t row) {
    const auto [batch, along_x, along_y, along_z] = lookup.queries.coords[row];
    int64_t entry = row;
    for (int tx = 0; tx < window.kernel.x; ++tx) {
      const int64_t x = across_edge(window, 0, along_x, tx, from_coarse);
      for (int ty = 0; ty < window.kernel.y; ++ty) {
        const int64_t y = across_edge(window, 1, along_y, ty, from_coarse);
        for (int tz = 0; tz < window.kernel.z; ++tz, entry += lookup.queries.count) {
          entries[entry] = index.find(batch, x, y, across_edge(window, 2, along_z, tz, from_coarse));
        }
      }
    }
  });
}

void list_pairs(const Table& table, int2* pairs, int32_t* starts, int capacity, void* /*scratch*/,
                Stream /*stream*/) {
  starts[0] = 0;
  for_each_item(table.taps, table.rows, [&](int tap) {
    const int32_t* inputs = table.of_tap(tap);
    starts[tap + 1] = static_cast<int32_t>(table.rows - std::count(inputs, inputs + table.rows, kNoRow));
  });
  require_room_for(std::accumulate(starts, starts + table.taps + 1, int64_t{0}), capacity);
  std::partial_sum(starts, starts + table.taps + 1, starts);
  for_each_item(table.taps, table.rows, [&](int tap) {
    const int32_t* inputs = table.of_tap(tap);
    int32_t next = starts[tap];
    for (int32_t row = 0; row < table.rows; ++row) {
      if (inputs[row] != kNoRow) pairs[next++] = {inputs[row], row};
    }
  });
}

}  // namespace

void require_room_for(int64_t edges, int64_t most_edges) {
  if (edges <= most_edges) return;
  throw std::length_error("found " + std::to_string(edges) + " edges, where most_edges is " +
                          std::to_string(most_edges));
}

const MapBuilders& map_builders() {
  static constexpr MapBuilders kBuilders{
      .generation_scratch_bytes = [](int /*capacity*/) { return sizeof(int32_t); },
      .generate_rows = spread_rows,
      .voxel_scratch_bytes = [](int /*points*/, int /*capacity*/) { return sizeof(int32_t); },
      .find_voxels = list_voxels,
      .point_table_scratch_bytes = CoordIndex::bytes,
      .build_point_table = find_point_cells,
      .hashed_table = {[](const Lookup& lookup) { return CoordIndex::bytes(lookup.sources); }, probe_table},
      .pair_scratch_bytes = [] { return size_t{0}; },
      .build_pair_lists = list_pairs};
  return kBuilders;
}

}  // namespace latticebench::kernels::cpu
