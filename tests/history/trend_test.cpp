#include <iostream>

#include "core/text.hpp"
#include "history/simulation.hpp"
#include "support/catch.hpp"

using namespace lb;
using namespace lb::history;
using namespace lb::test;

namespace {

constexpr Thresholds kTimed{.chance = kFalseFolders / 100};

std::vector<double> noisy_values(const Shape& shape, int runs, double noise) {
  Random random(3);
  std::vector<double> values(runs);
  for (int run = 0; run < runs; ++run) values[run] = 10 * shape(run) * luck(random, noise);
  return values;
}

std::vector<size_t> step_places(const Trend& trend) {
  std::vector<size_t> places;
  places.reserve(trend.steps.size());
  for (const Move& step : trend.steps) places.push_back(step.to);
  return places;
}

const Shape kThreeSteps = product_of({step_at(7), step_at(15), step_at(22)});

}  // namespace

TEST_CASE("a 10% step is dated to its run, near the ends too") {
  for (const size_t first : {3, 15, 27}) CHECK(Simulation{step_at(first)}.share_with({first}, 0, 10) >= 0.98);
  for (const size_t first : {2, 28}) CHECK(Simulation{step_at(first)}.share_with({first}, 0, 10) >= 0.75);
  CHECK(Simulation{step_at(15, 1 / 1.1)}.share_with({15}, 0, 10) >= 0.99);
  CHECK(Simulation{step_at(990), 1000}.share_with({990}, 0, 1) >= 0.98);
}

TEST_CASE("at most one unchanged folder in a hundred shows a move") {
  CHECK(Simulation().folders_that_move(400) <= 4);
  CHECK(Simulation{.runs = 10}.folders_that_move(400) <= 4);
  CHECK(Simulation{.shared_noise = 0.03}.folders_that_move(200) <= 2);
}

TEST_CASE("a lone outlier is no step, and hides none") {
  for (const int place : {0, 1, 13, 14, 16, 28, 29}) {
    INFO(place);
    CHECK(Simulation{outlier_at(place, 3)}.folders_that_move(20) == 0);
    CHECK(Simulation{product_of({step_at(15), outlier_at(place, 3)})}.share_with({15}, 0, 3) >= 0.98);
  }
}

TEST_CASE("where outliers are common, two in a row are no step") {
  const Shape pair = product_of({outlier_at(20, 1.5), outlier_at(21, 1.5)});
  const Shape habit = product_of({pair, outlier_at(3, 1.5), outlier_at(9, 1.5), outlier_at(14, 1.5)});
  CHECK(step_places(trend_of(noisy_values(pair, 30, 0.01), kTimed)) == std::vector<size_t>{20, 22});
  CHECK_FALSE(trend_of(noisy_values(habit, 30, 0.01), kTimed).has_moved());
}

TEST_CASE("each of several steps is found") {
  CHECK(Simulation{kThreeSteps}.share_with({7, 15, 22}, 0, 5) >= 0.95);
  CHECK(Simulation{product_of({step_at(10), step_at(14, 1 / 1.1)})}.share_with({10, 14}, 0, 5) >= 0.97);
  const Trend in_two_nights =
      trend_of(noisy_values(product_of({step_at(10, 1.5), step_at(11, 1.5)}), 30, 0.01), kTimed);
  REQUIRE(step_places(in_two_nights) == std::vector<size_t>{10});
  CHECK(in_two_nights.steps[0].ratio() == Approx(2.25).epsilon(0.02));
}

TEST_CASE("a drift is no staircase") {
  for (const double ratio : {1.1, 0.8, 3.0}) {
    CHECK(Simulation{drift_over(0, 29, ratio)}.share_with({}, 1, 5) >= 0.97);
  }
  CHECK(Simulation{product_of({drift_over(0, 15, 1.2), drift_over(15, 29, 1 / 1.2)})}.share_with({}, 2, 5) >=
        0.95);
  for (const double noise : {0.0, 0.015}) {
    const Trend late = trend_of(noisy_values(drift_over(500, 999, 1.2), 1000, noise), kTimed);
    CHECK(late.steps.empty());
    REQUIRE(late.drifts.size() == 1);
    CHECK(late.drifts[0].from == Approx(500).margin(50));
    CHECK(late.drifts[0].ratio() == Approx(1.2).epsilon(0.01));
  }
}

TEST_CASE("a step is found within a drift") {
  const Trend trend =
      trend_of(noisy_values(product_of({step_at(30, 1.2), drift_over(0, 59, 1.3)}), 60, 0.01), kTimed);
  REQUIRE(step_places(trend) == std::vector<size_t>{30});
  CHECK(trend.steps[0].ratio() == Approx(1.2).epsilon(0.02));
  CHECK(trend.drifts.size() == 2);
}

TEST_CASE("steps under the minimum effect count only as a drift") {
  CHECK_FALSE(trend_of(noisy_values(step_at(15, 1.015), 30, 0.001), kTimed).has_moved());
  const Shape creep = product_of({step_at(10, 1.015), step_at(20, 1.015), step_at(30, 1.015)});
  for (const Trend& trend :
       {trend_of(noisy_values(creep, 40, 0.001), kTimed), trend_of(noisy_values(creep, 40, 0), {})}) {
    CHECK(trend.steps.empty());
    REQUIRE(trend.drifts.size() == 1);
    CHECK(trend.drifts[0].ratio() == Approx(1.0457).epsilon(0.002));
  }
}

TEST_CASE("exact values need no second run, and 0 is a level") {
  CHECK(step_places(trend_of({100, 100, 200, 100, 0, 50}, {})) == std::vector<size_t>{2, 3, 4, 5});
  CHECK(step_places(trend_of({1e6, 1e6 + 1}, {.min_effect = 0})) == std::vector<size_t>{1});
  CHECK(step_places(trend_of({0, 0, 2.01, 1.99, 2, 0}, kTimed)) == std::vector<size_t>{2, 5});
}

TEST_CASE("any values give levels that cover them in order") {
  Random random(4);
  for (int trial = 0; trial < 3000; ++trial) {
    std::vector<double> values(random.integer(1, 40));
    const double wildness = std::pow(10, random.real(-4, 1.5));
    double value = 1;
    for (double& one : values) {
      if (random.real() < 0.5) value *= luck(random, wildness);
      one = random.real() < 0.02 ? 0 : value;
    }
    size_t next = 0;
    bool is_sound = true;
    for (const Level& level : trend_of(values, kTimed).levels) {
      is_sound &= level.first == next && level.last >= level.first && std::isfinite(level.start + level.end);
      next = level.last + 1;
    }
    INFO(trial);
    REQUIRE((is_sound && next == values.size()));
  }
}

TEST_CASE("rates of false and of dated moves", "[.rates]") {
  const auto false_folders = [](const std::string& name, const Simulation& simulation, int folders) {
    const int count = simulation.folders_that_move(folders);
    std::cout << text("{}: a move in {} of {} folders\n", name, count, folders);
    CHECK(100 * count <= folders);
  };
  false_folders("unchanged", {}, 10'000);
  false_folders("3% more noise, shared by a run", {.shared_noise = 0.03}, 3000);
  for (const int runs : {10, 100}) false_folders(text("{} runs", runs), {.runs = runs}, 3000);
  for (const int place : {15, 29})
    false_folders(text("run {} 10% slow", place), {outlier_at(place, 1.1)}, 3000);

  const auto found = [](const std::string& name, const Simulation& simulation,
                        const std::vector<size_t>& steps) {
    std::cout << text(
        "{}: exactly {:.1f}%, with a step {:.1f}%, with a drift {:.1f}%\n", name,
        100 * simulation.share_with(steps, steps.empty() ? 1 : 0, 100),
        100 * simulation.share_where(100, [](const Trend& trend) { return !trend.steps.empty(); }),
        100 * simulation.share_where(100, [](const Trend& trend) { return !trend.drifts.empty(); }));
  };
  for (const size_t first : {2, 3, 4, 5, 10, 15, 20, 25, 26, 27, 28}) {
    found(text("10% step after {} runs", first), {step_at(first)}, {first});
  }
  found("5% step", {step_at(15, 1.05)}, {15});
  found("10% step, 1.5% more noise shared", {.shape = step_at(15), .shared_noise = 0.015}, {15});
  found("three 10% steps", {kThreeSteps}, {7, 15, 22});
  for (const double ratio : {1.06, 1.1, 1.2})
    found(text("drift to {}", ratio), {drift_over(0, 29, ratio)}, {});
  found("drift to 1.15 over the last 15 runs", {drift_over(15, 29, 1.15)}, {});
}
