#pragma once

#include <vector>

#include "stats/comparison.hpp"
#include "stats/estimate.hpp"

// From an estimate of log(new time / base time) to a verdict.
namespace lb::stats {

// Stands for work that a side does not have, so that there is a ratio. No sample is shorter.
inline constexpr double kNoWorkUs = 1e-3;

// The one-sided levels of a single test.
struct Levels {
  double alarm = 0, pass = 0;
};

// Bonferroni's correction. The geometric mean counts as one more case.
Levels corrected_levels(const Criteria& criteria, size_t cases, size_t looks);

// The minimum effect for a case of this length, as a log ratio.
double log_limit(const Criteria& criteria, double base_us);

// Sets the verdict and the change, and a time of no work to 0.
void decide(Judgement& judgement, const Estimate& estimate, double limit, const Levels& levels, int count);

// Whether the case counts toward the geometric mean.
inline bool is_in_mean(const Judgement& one) {
  return one.cost == Cost::time_us && one.change && !one.waiver;
}

// The geometric mean of the cases, of which at least one is_in_mean(). Its centre comes from their ratios;
// `scatter` gives its error and freedom.
Judgement judge_mean(const std::vector<Judgement>& cases, const Estimate& scatter, const Criteria& criteria,
                     const Levels& levels, int count);

}  // namespace lb::stats
