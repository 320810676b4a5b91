#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/text.hpp"
#include "report/html/pictures.hpp"
#include "report/html/plot.hpp"
#include "sweep/case_id.hpp"

namespace lb::report::html {
namespace {

// Results that differ in one quantity only: for each variant and value, the fastest.
struct Curves {
  std::map<std::string, std::map<double, const Result*>> by_variant;
  std::set<double> xs;

  void add(double x, const Result& result) {
    if (x <= 0 || trusted_us(result) == 0) return;
    xs.insert(x);
    const Result*& held = by_variant[result.variant][x];
    if (held == nullptr || median_us(result) < median_us(*held)) held = &result;
  }
};
using CurvesByTitle = std::map<std::string, Curves>;

// The fastest at the right edge first, as the eye finds them.
std::vector<Series> series_of(const Curves& curves) {
  std::vector<Series> series;
  for (const auto& [variant, points] : curves.by_variant) {
    for (const auto& [x, result] : points) {
      dots_of(series, variant)
          .push_back({x, median_us(*result),
                      text("{}: {} µs, {} edges", result->id, figure(median_us(*result)), result->edges)});
    }
  }
  std::ranges::stable_sort(
      series, {}, [](const Series& one) { return std::pair(-one.dots.back().x, one.dots.back().y); });
  return series;
}

Html draw_curves(const CurvesByTitle& all, const std::string& x_title, bool binary_x,
                 const Palette& palette) {
  constexpr size_t kMostPanels = 100;
  std::vector<const CurvesByTitle::value_type*> shown;
  for (const auto& entry : all) {
    if (entry.second.xs.size() > 1) shown.push_back(&entry);
  }
  std::ranges::stable_sort(shown, std::greater(), [](const auto* entry) {
    return std::pair(entry->second.xs.size(), entry->second.by_variant.size());
  });
  std::vector<Panel> panels;
  for (size_t i = 0; i < std::min(shown.size(), kMostPanels); ++i) {
    panels.push_back(
        {shown[i]->first, draw({x_title, "µs", series_of(shown[i]->second), {}, true, binary_x}, palette)});
  }
  if (shown.size() <= kMostPanels) return chooser(panels);
  return chooser(panels) +
         paragraph(text("The list has the {} longest of {} series.", kMostPanels, shown.size()));
}

// "conv/k3/c64to128-bias/fp16/forward" becomes "conv/k3/c*-bias/fp16/forward".
std::string label_without_channels(const Layer& layer) {
  std::string label = layer_label(layer);
  const size_t place = label.find(text("/c{}", layer.channels_in));
  if (place == std::string::npos) return label;
  return label.replace(place + 2, label.find_first_of("-/", place + 2) - place - 2, "*");
}

}  // namespace

Html time_against_size(const ResultFile& file, const Palette& palette) {
  CurvesByTitle all;
  for (const Result& result : file.results)
    all[layer_label(result.layer)].add(static_cast<double>(result.rows_in), result);
  return draw_curves(all, "input rows", false, palette);
}

Html time_against_channels(const ResultFile& file, const Palette& palette) {
  CurvesByTitle all;
  for (const Result& result : file.results) {
    const Layer& layer = result.layer;
    all[text("{}/{}, {} rows", result.cloud, label_without_channels(layer), result.rows_in)].add(
        std::sqrt(static_cast<double>(layer.channels_in) * layer.channels_out), result);
  }
  return draw_curves(all, "channels, √(in × out)", true, palette);
}

}  // namespace lb::report::html
