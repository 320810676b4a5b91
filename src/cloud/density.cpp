#include "cloud/density.hpp"

#include <algorithm>
#include <cmath>

#include "cloud/cloud_spec.hpp"
#include "cloud/voxelise.hpp"
#include "core/limits.hpp"

namespace lb {
namespace {

constexpr int64_t kChunk = 1 << 14;

// A row as one integer with the same order. Each axis has spare bits, so that a step past the end of
// its range reaches no other row.
using Place = __int128;
constexpr Place kStepY = Place{1} << 33, kStepX = Place{1} << 66, kStepBatch = Place{1} << 99;

constexpr int kWindow = 3;  // a column's cells

// Ends with a window of places past every row, so that no search needs a bound.
std::vector<Place> places_of(const std::vector<Coord>& sorted) {
  std::vector<Place> places;
  places.reserve(sorted.size() + kWindow);
  for (const Coord& row : sorted)
    places.push_back(row.batch * kStepBatch + row.x * kStepX + row.y * kStepY + row.z);
  places.resize(sorted.size() + kWindow, (limits::kBatches + 1) * kStepBatch);
  return places;
}

// Calls add(i, n) for each row first + i of a chunk, with its n neighbours in one of the 9 columns along z.
// The rows ascend, so the cursor only moves forward. Scattered rows defeat the branch predictor, hence
// the comparisons that are summed and not tested.
template <class Add>
void count_column(const std::vector<Place>& places, int64_t first, int column, Add add) {
  const auto below = [](const Place* window, Place limit) {
    return (window[0] < limit) + (window[1] < limit) + (window[2] < limit);
  };
  const Place to_lowest = (column / 3 - 1) * kStepX + (column % 3 - 1) * kStepY - 1;
  const Place* cursor = &*std::lower_bound(places.begin(), places.end(), places[first] + to_lowest);
  const int64_t end = std::min(first + kChunk, std::ssize(places) - kWindow);
  for (int64_t i = first; i < end; ++i) {
    const Place lowest = places[i] + to_lowest;
    while (cursor[kWindow - 1] < lowest) cursor += kWindow;
    cursor += below(cursor, lowest);
    add(i - first, below(cursor, lowest + kWindow));
  }
}

// Each edge into one of the first four columns has a mirror image in the last four.
int64_t count_edges(const std::vector<Coord>& sorted) {
  constexpr int kOwnColumn = 4;
  const std::vector<Place> places = places_of(sorted);
  const int64_t count = std::ssize(sorted);
  int64_t edges = 0;
#pragma omp parallel for reduction(+ : edges) schedule(dynamic) if (count > 4 * kChunk)
  for (int64_t first = 0; first < count; first += kChunk) {
    for (int column = 0; column <= kOwnColumn; ++column) {
      const int images = column == kOwnColumn ? 1 : 2;
      count_column(places, first, column,
                   [&](int64_t /*row*/, int found) { edges += int64_t{images} * found; });
    }
  }
  return edges;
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
  constexpr int64_t kBins = 28;
  std::vector<int64_t> histogram(kBins);
  int64_t* bins = histogram.data();
  const std::vector<Place> places = places_of(sorted);
  const int64_t count = std::ssize(sorted);
#pragma omp parallel for reduction(+ : bins[:kBins]) schedule(dynamic) if (count > 4 * kChunk)
  for (int64_t first = 0; first < count; first += kChunk) {
    std::vector<uint8_t> counts(std::min(kChunk, count - first));
    for (int column = 0; column < 9; ++column)
      count_column(places, first, column, [&](int64_t row, int found) { counts[row] += found; });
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
    densities.push_back({int64_t{1} << level, std::ssize(sorted), count_edges(sorted)});
  }
  return densities;
}

CloudSummary summarise_cloud(const Rows& rows) {
  std::vector<Coord> sorted = rows.coords;
  sort_distinct(sorted);
  return {rows.size(), rows.batches, neighbour_histogram(sorted), top_view(sorted)};
}

}  // namespace lb
