#pragma once

#include <algorithm>
#include <functional>

#include "history/trend.hpp"
#include "support/noise.hpp"

// Seeded folders of 100 series, judged as `history` judges them.
namespace lb::test {

using Shape = std::function<double(int run)>;

inline Shape step_at(int first, double ratio = 1.1) {
  return [=](int run) { return run < first ? 1 : ratio; };
}

inline Shape drift_over(int first, int last, double ratio) {
  return [=](int run) { return std::pow(ratio, std::clamp(1.0 * (run - first) / (last - first), 0.0, 1.0)); };
}

inline Shape outlier_at(int place, double ratio) {
  return [=](int run) { return run == place ? ratio : 1; };
}

inline Shape product_of(const std::vector<Shape>& shapes) {
  return [=](int run) {
    double product = 1;
    for (const Shape& shape : shapes) product *= shape(run);
    return product;
  };
}

struct Simulation {
  static constexpr int kSeries = 100;
  Shape shape = step_at(0, 1);
  int runs = 30;
  double noise = 0.015;
  double shared_noise = 0;  // of all series of a run

  std::vector<history::Trend> folder(Random& random) const {
    std::vector<double> truth(runs);
    for (int run = 0; run < runs; ++run) truth[run] = 50 * shape(run) * luck(random, shared_noise);
    std::vector<history::Trend> trends;
    for (int series = 0; series < kSeries; ++series) {
      std::vector<double> values = truth;
      for (double& value : values) value *= luck(random, noise);
      trends.push_back(history::trend_of(values, {.chance = history::kFalseFolders / kSeries}));
    }
    return trends;
  }

  int folders_that_move(int folders) const {
    Random random(1);
    int count = 0;
    for (int i = 0; i < folders; ++i)
      count += std::ranges::any_of(folder(random), &history::Trend::has_moved);
    return count;
  }

  // The share of the series that show steps at just these runs, and this many drifts.
  double share_with(const std::vector<size_t>& steps, size_t drifts, int folders) const {
    return share_where(folders, [&](const history::Trend& trend) {
      return std::ranges::equal(trend.steps, steps, {}, &history::Move::to) && trend.drifts.size() == drifts;
    });
  }

  double share_where(int folders, const std::function<bool(const history::Trend&)>& holds) const {
    Random random(2);
    double count = 0;
    for (int i = 0; i < folders; ++i) count += std::ranges::count_if(folder(random), holds);
    return count / (folders * kSeries);
  }
};

}  // namespace lb::test
