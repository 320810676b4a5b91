#include "history/chart.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.hpp"
#include "history/wording.hpp"
#include "report/escape.hpp"
#include "stats/samples.hpp"

namespace lb::history {
namespace {

using report::html::Html;

constexpr int kChartWidth = 420, kColumnWidth = 5;

// Whole pixels, which keep the page small.
class Frame {
 public:
  // The range is that of the levels and their usual noise, so that an outlier flattens nothing.
  Frame(const Series& series, const std::vector<double>& values, const std::vector<Run>& runs)
      : series_(series),
        runs_(runs),
        height_(series.trend.has_moved() ? 72 : 32),
        low_(series.trend.levels[0].start) {
    std::vector<double> gaps;
    for (size_t i = 1; i < values.size(); ++i) gaps.push_back(std::abs(values[i] - values[i - 1]));
    for (const Level& level : series.trend.levels) {
      low_ = std::min({low_, level.start, level.end});
      high_ = std::max({high_, level.start, level.end});
    }
    const double margin = std::max(4 * stats::median(gaps), 0.04 * high_);
    low_ -= margin;
    high_ += margin;
  }

  int height() const { return height_; }
  int x(size_t point) const {
    const double place = series_.at(point).run - runs_.data();
    return 2 + std::lround((kChartWidth - 4) * place / std::max<size_t>(runs_.size() - 1, 1));
  }
  int y(double value) const {
    return std::lround(height_ * std::clamp((high_ - value) / (high_ - low_), 0.0, 1.0));
  }

 private:
  const Series& series_;
  const std::vector<Run>& runs_;
  int height_;
  double low_, high_ = 0;
};

// Of the points in one column, only the lowest and the highest are drawn.
Html values_line(const Frame& frame, const std::vector<double>& values) {
  std::vector<std::pair<int, int>> corners;
  const auto add = [&](size_t point) {
    const std::pair corner(frame.x(point), frame.y(values[point]));
    const size_t count = corners.size();
    if (count > 1 && corners[count - 1].second == corner.second &&
        corners[count - 2].second == corner.second) {
      corners.pop_back();
    }
    corners.push_back(corner);
  };
  for (size_t first = 0, end = 0; first < values.size(); first = end) {
    const int column = frame.x(first) / kColumnWidth;
    while (end < values.size() && frame.x(end) / kColumnWidth == column) ++end;
    const auto [low, high] = std::minmax_element(&values[first], values.data() + end);
    add(std::min(low, high) - values.data());
    if (low != high) add(std::max(low, high) - values.data());
  }
  std::string path = text("M{} {}l0 0", corners[0].first, corners[0].second);
  for (size_t i = 1; i < corners.size(); ++i) {
    path +=
        text(" {} {}", corners[i].first - corners[i - 1].first, corners[i].second - corners[i - 1].second);
  }
  return text(R"(<path class="values" d="{}"/>)", path);
}

Html marks_of(const Series& series, const Frame& frame) {
  Html marks;
  const auto mark = [&](const Move& move, const std::string& path, const std::string& tip) {
    marks +=
        text(R"(<path class="{}" d="{}"><title>{}</title></path>)",
             move.after > move.before ? "rise" : "fall", path, report::xml_text(change_text(move) + tip));
  };
  std::string levels;
  int reached = -1;  // a column holds one mark
  for (const Level& level : series.trend.levels) {
    if (frame.x(level.last) - frame.x(level.first) < kColumnWidth) continue;
    levels += text("M{} {}L{} {}", frame.x(level.first), frame.y(level.start), frame.x(level.last),
                   frame.y(level.end));
  }
  for (const Move& drift : series.trend.drifts) {
    mark(drift,
         text("M{} {}L{} {}", frame.x(drift.from), frame.y(drift.before), frame.x(drift.to),
              frame.y(drift.after)),
         " drift");
  }
  for (const Move& step : series.trend.steps) {
    const int x = frame.x(step.to);
    if (std::exchange(reached, x / kColumnWidth) == x / kColumnWidth) continue;
    mark(step, text("M{} 0v{}", x, frame.height()), " at " + run_text(*series.at(step.to).run));
  }
  return text(R"(<path class="level" d="{}"/>{})", levels, marks);
}

}  // namespace

Html chart_of(const Series& series, const std::vector<Run>& runs) {
  const std::vector<double> values = series.values();
  const Frame frame(series, values, runs);
  return report::html::svg(
      kChartWidth, frame.height(), text("{} runs", values.size()),
      values_line(frame, values) + (series.trend.has_moved() ? marks_of(series, frame) : ""));
}

}  // namespace lb::history
