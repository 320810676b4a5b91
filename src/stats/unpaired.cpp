#include "stats/unpaired.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/text.hpp"
#include "stats/decision.hpp"
#include "stats/samples.hpp"
#include "stats/waivers.hpp"

namespace lb::stats {
namespace {

// The variance of one process's log time.
struct Variance {
  double value = 0;
  double freedom = 0;
};

Variance observed_variance(const LogTimes& times) {
  const Trimmed base = trim(times.base);
  const Trimmed candidate = trim(times.candidate);
  const double freedom = base.kept + candidate.kept - 2;
  return {freedom > 0 ? (base.squares + candidate.squares) / freedom : 0, freedom};
}

// A few runs say little about one line's noise, so the typical line of that cost lends it a little of its
// own.
Variance typical_variance(const std::vector<const LogTimes*>& lines) {
  constexpr double kMostFreedomLent = 4;
  std::vector<double> variances;
  double freedom = 0;
  for (const LogTimes* times : lines) {
    const Variance own = observed_variance(*times);
    if (own.freedom == 0) continue;
    if (!variances.empty()) freedom += own.freedom;
    // The median of a sample variance lies under the true one by Wilson and Hilferty's factor.
    variances.push_back(own.value / std::pow(1 - 2 / (9 * own.freedom), 3));
  }
  return {median(variances), std::min(freedom, kMostFreedomLent)};
}

Estimate estimate_difference(const LogTimes& times, const Variance& lent, const Criteria& criteria) {
  const Variance own = observed_variance(times);
  Variance used{criteria.assumed_noise * criteria.assumed_noise, std::numeric_limits<double>::infinity()};
  // With one degree of freedom, not even a doubled time would regress.
  if (const double freedom = own.freedom + lent.freedom; freedom >= 2) {
    used = {std::max(own.value, (own.value * own.freedom + lent.value * lent.freedom) / freedom), freedom};
  }
  const Trimmed base = trim(times.base);
  const Trimmed candidate = trim(times.candidate);
  return {candidate.mean - base.mean, std::sqrt(used.value * (1.0 / base.kept + 1.0 / candidate.kept)),
          used.freedom};
}

int fewer_runs(const LogTimes& times) {
  return static_cast<int>(std::min(times.base.size(), times.candidate.size()));
}

// Each run's mean over the cases, as far as all of them have runs.
std::optional<LogTimes> means_by_run(const std::vector<Judgement>& cases,
                                     const std::map<size_t, LogTimes>& timed) {
  const auto members = static_cast<double>(std::count_if(cases.begin(), cases.end(), is_in_mean));
  std::optional<LogTimes> means;
  for (const auto& [index, times] : timed) {
    if (!is_in_mean(cases[index])) continue;
    if (!means) means = {std::vector<double>(times.base.size()), std::vector<double>(times.candidate.size())};
    for (const auto side : {&LogTimes::base, &LogTimes::candidate}) {
      std::vector<double>& sums = (*means).*side;
      sums.resize(std::min(sums.size(), (times.*side).size()));
      for (size_t run = 0; run < sums.size(); ++run) sums[run] += (times.*side)[run] / members;
    }
  }
  return means;
}

}  // namespace

void judge_unpaired(Comparison& comparison, const std::map<size_t, LogTimes>& timed) {
  const Criteria& criteria = comparison.criteria;
  const Levels levels = corrected_levels(criteria, timed.size(), 1);
  std::map<Cost, std::vector<const LogTimes*>> by_cost;
  for (const auto& [index, times] : timed) by_cost[comparison.cases[index].cost].push_back(&times);
  std::map<Cost, Variance> lent;
  for (const auto& [cost, lines] : by_cost) lent[cost] = typical_variance(lines);
  bool assumed = false;
  for (const auto& [index, times] : timed) {
    Judgement& one = comparison.cases[index];
    one.base_us = std::exp(trim(times.base).mean);
    one.new_us = std::exp(trim(times.candidate).mean);
    const Estimate estimate = estimate_difference(times, lent.at(one.cost), criteria);
    decide(one, estimate, log_limit(criteria, one.base_us), levels, fewer_runs(times));
    assumed = assumed || std::isinf(estimate.freedom);
  }
  if (assumed) {
    comparison.notes.push_back(
        text("Too few runs to see the noise between processes, so {:g}% is assumed (--noise). That shows a "
             "gross change; to pass cases, give a folder of three or more runs a side.",
             100 * criteria.assumed_noise));
  }
  apply_waivers(comparison);
  if (const std::optional<LogTimes> means = means_by_run(comparison.cases, timed)) {
    comparison.geometric_mean = judge_mean(comparison.cases, estimate_difference(*means, {}, criteria),
                                           criteria, levels, fewer_runs(*means));
  }
}

}  // namespace lb::stats
