#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "report/html/pictures.hpp"
#include "report/html/plot.hpp"

namespace lb::report::html {
namespace {

void put_largest_first(std::vector<Series>& series) {
  std::ranges::stable_sort(series, std::greater(), [](const Series& one) { return one.dots.size(); });
}

// In TFLOP/s.
std::vector<Guide> roof_of(const Environment& environment, Dtype dtype) {
  const auto matrix = environment.matrix_flop_per_s.find(name_of(dtype));
  if (environment.copy_bytes_per_s <= 0 || matrix == environment.matrix_flop_per_s.end()) return {};
  const double copy = environment.copy_bytes_per_s / 1e12, ceiling = matrix->second / 1e12;
  return {{copy, ceiling, text("{} GB/s, {} TFLOP/s", figure(copy * 1e3), figure(ceiling))}};
}

}  // namespace

Html rooflines(const std::vector<Contest>& contests, const Environment& environment, const Palette& palette) {
  std::map<Dtype, std::vector<Series>> by_dtype;
  for (const Contest& contest : contests) {
    const Result* best = contest.winner;
    if (best == nullptr || best->disturbed || !best->layer.is_conv() || best->useful_flop <= 0 ||
        best->least_bytes <= 0)
      continue;
    const double rate = best->useful_flop / median_us(*best) / 1e6;
    dots_of(by_dtype[best->layer.dtype], best->variant)
        .push_back(
            {best->useful_flop / best->least_bytes, rate, text("{}: {} TFLOP/s", best->id, figure(rate))});
  }
  std::vector<Panel> panels;
  size_t most_dots = 0;
  for (auto& [dtype, series] : by_dtype) {
    put_largest_first(series);
    const Html chart =
        draw({"useful FLOP per byte that must move", "useful TFLOP/s", series, roof_of(environment, dtype)},
             palette);
    // The page opens on the fullest one.
    size_t dots = 0;
    for (const Series& one : series) dots += one.dots.size();
    panels.insert(dots > most_dots ? panels.begin() : panels.end(), {name_of(dtype), chart});
    most_dots = std::max(most_dots, dots);
  }
  return chooser(panels);
}

Html before_against_after(const std::vector<TimeChange>& changes, const Palette& palette) {
  Plot times{"before, µs", "after, µs", {}, {{1, 0, ""}}};
  Plot ratios{"before, µs", "after over before", {}, {{0, 1, ""}}};
  for (const TimeChange& change : changes) {
    const double before = change.times_us.front(), after = change.times_us.back();
    const std::string tip = text("{}: {} → {} µs", change.after->id, figure(before), figure(after));
    dots_of(times.series, change.after->variant).push_back({before, after, tip});
    dots_of(ratios.series, change.after->variant).push_back({before, change.ratio(), tip});
  }
  // The changes come largest first, so the variants that moved most get the colours.
  return captioned("Above the line is slower", draw(times, palette)) +
         captioned("The same, as a ratio", draw(ratios, palette));
}

}  // namespace lb::report::html
