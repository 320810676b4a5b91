#include "report/html/plot.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/text.hpp"
#include "report/html/log_axis.hpp"

namespace lb::report::html {
namespace {

constexpr double kWidth = 580, kHeight = 340;
constexpr double kLeft = 60, kRight = kWidth - 12, kTop = 8, kBottom = kHeight - 42;

struct Frame {
  LogAxis x, y;
};

double height_of(const Guide& guide, double x) {
  if (guide.slope <= 0) return guide.ceiling;
  return guide.ceiling > 0 ? std::min(guide.slope * x, guide.ceiling) : guide.slope * x;
}

Frame frame_of(const Plot& plot) {
  std::vector<double> xs, ys;
  for (const Series& series : plot.series) {
    for (const Dot& dot : series.dots) {
      xs.push_back(dot.x);
      ys.push_back(dot.y);
    }
  }
  for (const Guide& guide : plot.guides) {
    if (guide.slope > 0 && guide.ceiling > 0) xs.push_back(2 * guide.ceiling / guide.slope);
  }
  const LogAxis x(xs, kLeft, kRight);
  for (const Guide& guide : plot.guides) {
    ys.insert(ys.end(), {height_of(guide, x.low()), 1.1 * height_of(guide, x.high())});
  }
  return {x, LogAxis(ys, kBottom, kTop)};
}

Html draw_axes(const Plot& plot, const Frame& frame) {
  Html shapes;
  for (const double tick : frame.x.ticks(plot.binary_x)) {
    const double x = frame.x.pixel(tick);
    shapes += svg_line(x, kTop, x, kBottom, "grid") + svg_text(x, kBottom + 16, tick_label(tick));
  }
  for (const double tick : frame.y.ticks()) {
    const double y = frame.y.pixel(tick);
    shapes += svg_line(kLeft, y, kRight, y, "grid") + svg_text(kLeft - 6, y + 4, tick_label(tick), "end");
  }
  shapes += svg_line(kLeft, kBottom, kRight, kBottom, "axis") + svg_line(kLeft, kTop, kLeft, kBottom, "axis");
  return shapes + svg_text((kLeft + kRight) / 2, kHeight - 6, plot.x_title) +
         "<g transform=\"rotate(-90)\">" + svg_text(-(kTop + kBottom) / 2, 12, plot.y_title) + "</g>\n";
}

Html draw_guide(const Guide& guide, const Frame& frame) {
  const auto y = [&](double x) { return frame.y.pixel(height_of(guide, x)); };
  const double knee = guide.slope > 0 && guide.ceiling > 0 ? guide.ceiling / guide.slope : frame.x.low();
  return svg_line(kLeft, y(frame.x.low()), frame.x.pixel(knee), y(knee), "guide") +
         svg_line(frame.x.pixel(knee), y(knee), kRight, y(frame.x.high()), "guide") +
         svg_text(kRight - 4, y(frame.x.high()) - 5, guide.label, "end");
}

// Dots that would cover each other are drawn once, so that the page stays light.
Html draw_series(std::vector<Dot> dots, size_t colour, bool joined, const Frame& frame) {
  std::ranges::stable_sort(dots, {}, &Dot::x);
  std::set<std::pair<long, long>> taken;
  Html line, marks;
  for (const Dot& dot : dots) {
    const double x = frame.x.pixel(dot.x), y = frame.y.pixel(dot.y);
    if (!taken.emplace(std::lround(x / 2), std::lround(y / 2)).second) continue;
    line += text("{:.1f},{:.1f} ", x, y);
    marks += svg_dot(x, y, colour, dot.tip);
  }
  return (joined ? text(R"(<polyline class="{}" points="{}"/>)", colour_class(colour), line) : "") + marks;
}

}  // namespace

std::vector<Dot>& dots_of(std::vector<Series>& series, const std::string& name) {
  const auto known = std::ranges::find(series, name, &Series::name);
  return (known != series.end() ? *known : series.emplace_back(Series{name})).dots;
}

Html draw(const Plot& plot, const Palette& palette) {
  if (plot.series.empty()) return "";
  std::vector<std::string> names;
  names.reserve(plot.series.size());
  for (const Series& series : plot.series) names.push_back(series.name);
  const std::vector<size_t> colours = palette.colours_of(names);
  const Frame frame = frame_of(plot);
  Html shapes = draw_axes(plot, frame);
  for (size_t i = names.size(); i-- > 0;)
    shapes += draw_series(plot.series[i].dots, colours[i], plot.joined, frame);
  for (const Guide& guide : plot.guides) shapes += draw_guide(guide, frame);
  return svg(kWidth, kHeight, plot.y_title + " against " + plot.x_title, shapes) + legend(names, colours);
}

}  // namespace lb::report::html
