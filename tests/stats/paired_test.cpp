#include "stats/paired.hpp"

#include <iostream>
#include <limits>
#include <map>

#include "core/text.hpp"
#include "stats/estimate.hpp"
#include "stats/student.hpp"
#include "support/catch.hpp"
#include "support/noise.hpp"

namespace lb::stats {
namespace {

// A made-up machine and change.
struct World {
  size_t cases = 24;
  double base_us = 100;
  double noise = 0.02;      // of each case in each process
  double shared_noise = 0;  // of all the cases of a process alike
  double stalls = 0;        // the chance that a measurement takes half as long again
  double first_ratio = 1;   // the true change of case 0
  double other_ratio = 1;
  Criteria criteria;
  Method method = Method::paired;
};

Comparison simulate(const World& world, uint64_t seed) {
  Comparison untimed{world.method, world.criteria};
  for (size_t i = 0; i < world.cases; ++i) {
    untimed.cases.push_back({.id = std::to_string(i), .verdict = Verdict::inconclusive});
  }
  PairedTest paired(untimed);
  Random random(seed);
  const auto measure = [&](double true_us) {
    const double stall = random.real() < world.stalls ? 1.5 : 1;
    return true_us * stall * test::luck(random, world.noise);
  };
  size_t pairs = 0;
  for (const size_t look : kLooks) {
    for (const std::vector<size_t> open = paired.undecided(); pairs < look; ++pairs) {
      const double base_luck = test::luck(random, world.shared_noise);
      const double new_luck = test::luck(random, world.shared_noise);
      for (const size_t i : open) {
        const double base_us = measure(world.base_us * base_luck);
        paired.add_pair(i, base_us,
                        measure(world.base_us * new_luck * (i == 0 ? world.first_ratio : world.other_ratio)));
      }
    }
  }
  REQUIRE(paired.undecided().empty());
  return paired.comparison();
}

std::map<Verdict, int> overall_verdicts(const World& world, int gates) {
  std::map<Verdict, int> counts;
  for (int seed = 0; seed < gates; ++seed) ++counts[simulate(world, seed).overall()];
  return counts;
}

}  // namespace

TEST_CASE("the trimmed mean and its error match a worked example") {
  // Winsorised: 3 3 3 4 5 6 7 8 8 8, with mean 5.5 and a sum of squares of 42.5.
  const Estimate estimate = trim({100, 2, 3, 4, 5, 6, 7, 8, 9, -50}).estimate();
  CHECK(estimate.centre == Approx(5.5));
  CHECK(estimate.error == Approx(std::sqrt(42.5 / (6 * 5))));
  CHECK(estimate.freedom == 5);
}

TEST_CASE("Student's t matches the tables") {
  CHECK(student_critical(0.025, 2) == Approx(4.3027).epsilon(1e-4));
  CHECK(student_critical(0.001, 11) == Approx(4.0247).epsilon(1e-4));
  CHECK(student_critical(0.025, std::numeric_limits<double>::infinity()) == Approx(1.95996).epsilon(1e-4));
  CHECK(student_tail(2.015, 5) == Approx(0.05).epsilon(1e-3));
}

TEST_CASE("an unchanged build does not regress") {
  SECTION("200 cases at 2% noise") {
    auto counts = overall_verdicts({.cases = 200}, 40);
    CHECK(counts[Verdict::regressed] == 0);
    CHECK(counts[Verdict::passed] >= 36);
  }
  SECTION("where noise is far above the minimum effect, the level of 1 in 1,000 still holds") {
    CHECK(overall_verdicts({.cases = 5, .noise = 0.3}, 4000)[Verdict::regressed] <= 4);
  }
  SECTION("with stalls, and luck that the cases of a process share") {
    CHECK(overall_verdicts({.shared_noise = 0.03, .stalls = 0.05}, 200)[Verdict::regressed] <= 2);
  }
}

TEST_CASE("one case of 24 that is 10% slower regresses") {
  CHECK(overall_verdicts({.noise = 0.01, .first_ratio = 1.1}, 100)[Verdict::regressed] == 100);
  CHECK(overall_verdicts({.noise = 0.02, .first_ratio = 1.1}, 100)[Verdict::regressed] >= 98);
  CHECK(overall_verdicts({.noise = 0.01, .stalls = 0.03, .first_ratio = 1.1}, 100)[Verdict::regressed] >= 98);
}

TEST_CASE("a case that is slower by just the minimum effect passes at most one time in twenty") {
  const int passed = overall_verdicts({.cases = 1, .first_ratio = 1.05}, 2000)[Verdict::passed];
  CHECK(passed > 50);
  CHECK(passed <= 100);
}

TEST_CASE("a slowdown must exceed the minimum effect both in percent and in microseconds") {
  CHECK(simulate({.noise = 0.001, .first_ratio = 1.03}, 1).overall() == Verdict::passed);
  CHECK(simulate({.base_us = 0.4, .noise = 0.001, .first_ratio = 1.2}, 1).overall() == Verdict::passed);
  CHECK(simulate({.base_us = 0.4, .noise = 0.001, .first_ratio = 1.3}, 1).overall() == Verdict::regressed);
}

TEST_CASE("only undecided cases go on, and exact times decide at the first look") {
  const Comparison exact = simulate({.noise = 0, .first_ratio = 0.8}, 1);
  CHECK(exact.cases[0].verdict == Verdict::improved);
  CHECK(exact.cases[0].change->ratio == Approx(0.8));
  for (const Judgement& one : exact.cases) CHECK(one.pairs.base_us.size() == 5);

  std::map<size_t, int> by_pairs;
  for (const Judgement& one : simulate({.cases = 200, .noise = 0.03}, 1).cases)
    ++by_pairs[one.pairs.base_us.size()];
  CHECK(by_pairs.size() == kLooks.size());

  const Comparison noisy = simulate({.noise = 0.2}, 1);
  CHECK(noisy.overall() == Verdict::inconclusive);
  CHECK(exit_status(noisy) == ExitStatus::inconclusive);
  CHECK(exit_status(noisy, OnInconclusive::pass) == ExitStatus::fine);
  CHECK(exit_status(noisy, OnInconclusive::fail) == ExitStatus::regression);
}

TEST_CASE("the times shown are those of the pairs that count") {
  PairedTest paired({.method = Method::paired, .cases = {{.verdict = Verdict::inconclusive}}});
  for (const auto& [base_us, new_us] : {std::pair(900, 10), {10, 20}, {20, 40}, {40, 80}, {10, 900}}) {
    paired.add_pair(0, base_us, new_us);
  }
  CHECK(paired.comparison().cases[0].base_us == Approx(20));
  CHECK(paired.comparison().cases[0].new_us == Approx(40));
}

TEST_CASE("a limit of its own lets the geometric mean catch a small slowdown everywhere") {
  World world{.noise = 0.005, .first_ratio = 1.03, .other_ratio = 1.03};
  CHECK(simulate(world, 1).overall() == Verdict::passed);
  world.criteria.min_mean_effect = 0.02;
  const Comparison comparison = simulate(world, 1);
  CHECK(comparison.count(Verdict::regressed) == 0);
  CHECK(comparison.geometric_mean->change->ratio == Approx(1.03).epsilon(0.003));
  CHECK(exit_status(comparison) == ExitStatus::regression);
}

TEST_CASE("the slowdown that calibration names is caught about four times in five") {
  const double noise = GENERATE(0.01, 0.06);
  const Comparison calibration = simulate({.noise = noise, .method = Method::calibration}, 7);
  CHECK(exit_status(calibration) == ExitStatus::fine);
  std::vector<double> noises;
  std::vector<double> detectable;
  for (const Judgement& one : calibration.cases) {
    CHECK(one.pairs.base_us.size() == kLooks.back());
    noises.push_back(one.sensitivity->noise);
    detectable.push_back(one.sensitivity->detectable);
  }
  CHECK(mean(noises) == Approx(noise).epsilon(0.2));
  const int caught =
      overall_verdicts({.noise = noise, .first_ratio = 1 + mean(detectable)}, 100)[Verdict::regressed];
  CHECK(caught >= 65);
  CHECK(caught <= 95);
}

// The tables in docs/gates.md: 24 cases, each with a launch, maps and packing.
TEST_CASE("rates by noise and slowdown", "[.rates]") {
  constexpr size_t kLines = 72;
  for (int percent = 1; percent <= 8; ++percent) {
    DYNAMIC_SECTION(percent) {
      for (const auto& [ratio, gates] : {std::pair(1.0, 20'000), {1.1, 1000}, {1.2, 1000}}) {
        auto counts =
            overall_verdicts({.cases = kLines, .noise = percent / 100.0, .first_ratio = ratio}, gates);
        std::cout << text("noise {}%, ratio {:g}: {} passed, {} inconclusive, {} regressed\n", percent, ratio,
                          counts[Verdict::passed], counts[Verdict::inconclusive], counts[Verdict::regressed])
                  << std::flush;
        if (ratio == 1) CHECK(1000 * counts[Verdict::regressed] < gates);
      }
    }
  }
}

}  // namespace lb::stats
