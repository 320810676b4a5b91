#include "cloud/density.hpp"

#include <algorithm>
#include <cmath>

#include "cloud/cloud_spec.hpp"
#include "cloud/voxelise.hpp"

namespace lb {
namespace {

// Orders (batch, x) and (y, z) as one integer each. Both grow by one with their last member.
struct Place {
  int64_t slab, spot;
  auto operator<=>(const Place&) const = default;
};

constexpr int64_t kLowHalf = int64_t{1} << 32;

Place place_of(const Coord& row) {
  return {row.batch * kLowHalf * 2 + row.x, row.y * kLowHalf + (int64_t{row.z} - INT32_MIN)};
}

// Counts one (dx, dy) column of neighbours for ascending rows, with a cursor that only moves forward.
void count_column(const std::vector<Coord>& rows, int64_t first, int dx, int dy,
                  std::vector<uint8_t>& counts) {
  auto cursor = rows.end();
  bool placed = false;
  for (size_t i = 0; i < counts.size(); ++i) {
    const Coord& row = rows[first + i];
    const int64_t y = int64_t{row.y} + dy;
    if (y < INT32_MIN || y > INT32_MAX) continue;
    const Place centre{place_of(row).slab + dx, place_of(row).spot + dy * kLowHalf};
    const Place low{centre.slab, centre.spot - (row.z > INT32_MIN ? 1 : 0)};
    const Place high{centre.slab, centre.spot + (row.z < INT32_MAX ? 1 : 0)};
    const auto is_before = [&](const Coord& other) { return place_of(other) < low; };
    cursor = placed ? std::find_if_not(cursor, rows.end(), is_before)
                    : std::partition_point(rows.begin(), rows.end(), is_before);
    placed = true;
    for (auto other = cursor; other != rows.end() && place_of(*other) <= high; ++other) ++counts[i];
  }
}

// The span that holds all but the outermost rows, which would otherwise shrink a scan to a dot.
std::pair<double, double> main_span(const std::vector<Coord>& rows, int32_t Coord::*axis) {
  std::vector<int32_t> values(rows.size());
  std::transform(rows.begin(), rows.end(), values.begin(), [&](const Coord& row) { return row.*axis; });
  const auto ranked = [&](int64_t rank) {
    std::nth_element(values.begin(), values.begin() + rank, values.end());
    return static_cast<double>(values[rank]);
  };
  const int64_t outliers = std::ssize(values) / 2000;
  return {ranked(outliers), ranked(std::ssize(values) - 1 - outliers)};
}

std::vector<std::string> top_view(const std::vector<Coord>& rows) {
  constexpr double kSide = 96;
  if (rows.empty()) return {};
  const auto [left, right] = main_span(rows, &Coord::x);
  const auto [bottom, top] = main_span(rows, &Coord::y);
  const double cells_per_pixel = std::ceil((std::max(right - left, top - bottom) + 1) / kSide);
  const auto pixel = [&](double cells) { return static_cast<size_t>(cells / cells_per_pixel); };
  const size_t width = pixel(right - left) + 1, height = pixel(top - bottom) + 1;
  std::vector<double> counts(width * height);
  for (const Coord& row : rows) {
    if (row.x < left || row.x > right || row.y < bottom || row.y > top) continue;
    ++counts[pixel(top - row.y) * width + pixel(row.x - left)];
  }
  const double densest = *std::max_element(counts.begin(), counts.end());
  std::vector<std::string> view(height, std::string(width, '0'));
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0) continue;
    view[i / width][i % width] =
        static_cast<char>('0' + std::ceil(std::log1p(counts[i]) / std::log1p(densest) * 9));
  }
  return view;
}

}  // namespace

std::vector<int64_t> neighbour_histogram(const std::vector<Coord>& sorted) {
  constexpr int64_t kChunk = 1 << 14, kBins = 28;
  std::vector<int64_t> histogram(kBins);
  int64_t* bins = histogram.data();
  const int64_t count = std::ssize(sorted);
#pragma omp parallel for reduction(+ : bins[:kBins]) schedule(dynamic) if (count > 4 * kChunk)
  for (int64_t first = 0; first < count; first += kChunk) {
    std::vector<uint8_t> counts(std::min(kChunk, count - first));
    for (int column = 0; column < 9; ++column)
      count_column(sorted, first, column / 3 - 1, column % 3 - 1, counts);
    for (const uint8_t neighbours : counts) ++bins[neighbours];
  }
  return histogram;
}

std::vector<LevelDensity> level_densities(std::vector<Coord> sorted, int levels) {
  std::vector<LevelDensity> densities;
  for (int level = 0; level < levels; ++level) {
    if (level > 0) {
      for (Coord& row : sorted) row = {row.batch, row.x >> 1, row.y >> 1, row.z >> 1};
      sort_distinct(sorted);
    }
    LevelDensity density{int64_t{1} << level, std::ssize(sorted)};
    const std::vector<int64_t> histogram = neighbour_histogram(sorted);
    for (int64_t bin = 0; bin < std::ssize(histogram); ++bin) density.edges += bin * histogram[bin];
    densities.push_back(density);
  }
  return densities;
}

CloudSummary summarise_cloud(const Rows& rows) {
  std::vector<Coord> sorted = rows.coords;
  sort_distinct(sorted);
  return {rows.size(), rows.batches, neighbour_histogram(sorted), top_view(sorted)};
}

}  // namespace lb
