#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/text.hpp"
#include "report/escape.hpp"
#include "report/html/log_axis.hpp"
#include "report/html/pictures.hpp"

namespace lb::report::html {
namespace {

constexpr double kStripWidth = 720, kStripHeight = 16, kExactPixel = 20;

const LogAxis& bound_axis() {
  static const LogAxis axis({1e-3, 10}, 50, kStripWidth - 8);
  return axis;
}

Html error_strip(const std::string& variant, std::vector<const Result*> results) {
  Html shapes;
  for (const double tick : bound_axis().ticks()) {
    const double x = bound_axis().pixel(tick);
    shapes += svg_line(x, 0, x, kStripHeight, tick == 1 ? "limit" : "grid");
  }
  // Of dots that would cover each other, the worst is drawn.
  std::ranges::stable_sort(results, std::greater(),
                           [](const Result* result) { return result->error->bound_ratio; });
  std::set<std::pair<Dtype, long>> taken;
  for (const Result* result : results) {
    const double ratio = result->error->bound_ratio;
    const double x = ratio == 0 ? kExactPixel : bound_axis().pixel(ratio);
    if (!taken.emplace(result->layer.dtype, std::lround(x / 2)).second) continue;
    shapes += svg_dot(
        x, kStripHeight / 2, static_cast<size_t>(result->layer.dtype),
        text("{}: {:.3g} of the bound, off by {:.2g} at most", result->id, ratio, result->error->max_abs));
  }
  return text("<span>{}</span>{}", xml_text(variant), svg(kStripWidth, kStripHeight, variant, shapes));
}

}  // namespace

Html errors_against_bounds(const ResultFile& file) {
  std::map<std::string, std::vector<const Result*>> by_variant;
  for (const Result& result : file.results) {
    if (result.error) by_variant[result.variant].push_back(&result);
  }
  if (by_variant.empty()) return "";
  Html rows, scale = svg_text(kExactPixel, 12, "exact");
  for (const auto& [variant, results] : by_variant) rows += error_strip(variant, results);
  for (const double tick : bound_axis().ticks())
    scale += svg_text(bound_axis().pixel(tick), 12, tick_label(tick));
  return text("<div class=bars>{}<span></span>{}</div>\n{}", rows,
              svg(kStripWidth, kStripHeight, "scale", scale), legend(names_of(Dtype{})));
}

}  // namespace lb::report::html
