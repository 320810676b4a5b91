#include "history/trend.hpp"

#include <algorithm>
#include <cmath>

namespace lb::history {
namespace {

std::vector<Level> levels_of(const std::vector<double>& values, double chance) {
  std::vector<Level> levels;
  for (size_t first = 0, end = 0; first < values.size(); first = end) {
    const double value = values[first];
    const bool is_exact = chance == 0 || value == 0;
    while (end < values.size() && (is_exact ? values[end] == value : values[end] > 0)) ++end;
    std::vector<Level> found = is_exact ? std::vector<Level>{{0, end - first - 1, value, value}}
                                        : noisy_levels({&values[first], end - first}, chance);
    if (first > 0) found.front().jump = found.front().start / levels.back().end;
    for (Level& level : found) {
      level.first += first;
      level.last += first;
      levels.push_back(level);
    }
  }
  return levels;
}

bool is_large(const Move& move, double ratio, const Thresholds& thresholds) {
  constexpr double kRounding = 1e-9;
  return std::abs(ratio - 1) > std::max(thresholds.min_effect - kRounding, 0.0) &&
         std::abs(move.after - move.before) > thresholds.resolution;
}

// Of levels with no step between them: slopes, and jumps that are each too small to count.
void add_drift(std::span<const Level> levels, const Thresholds& thresholds, Trend& trend) {
  if (levels.size() < 3 && std::ranges::none_of(levels, &Level::drifts)) return;
  const Level &first = levels.front(), &last = levels.back();
  const Move drift{first.drifts ? first.first : first.last, last.drifts ? last.last : last.first,
                   first.drifts ? first.start : first.end, last.drifts ? last.end : last.start};
  if (is_large(drift, drift.ratio(), thresholds)) trend.drifts.push_back(drift);
}

}  // namespace

Trend trend_of(const std::vector<double>& values, const Thresholds& thresholds) {
  Trend trend{levels_of(values, thresholds.chance)};
  const std::span<const Level> levels = trend.levels;
  size_t begin = 0;    // of the levels since the last step or turn
  double heading = 0;  // the rise of the last of them that drifts
  for (size_t i = 0; i < levels.size(); ++i) {
    const Level& level = levels[i];
    const double rise = level.drifts ? level.end - level.start : 0;
    if (i > 0) {
      const Move step{levels[i - 1].last, level.first, levels[i - 1].end, level.start};
      const bool is_step = is_large(step, level.jump, thresholds);
      if (is_step) trend.steps.push_back(step);
      if (is_step || rise * heading < 0) {
        add_drift(levels.subspan(begin, i - begin), thresholds, trend);
        begin = i;
        heading = 0;
      }
    }
    if (level.drifts) heading = rise;
  }
  add_drift(levels.subspan(begin), thresholds, trend);
  return trend;
}

}  // namespace lb::history
