#include "stats/decision.hpp"

#include <algorithm>
#include <cmath>

#include "stats/student.hpp"

namespace lb::stats {

Levels corrected_levels(const Criteria& criteria, size_t cases, size_t looks) {
  // A trimmed mean's t has heavier tails than Student's. In a simulation on 5 to 30 normal values it passed
  // the critical value for 0.017 up to 1.3 times too often, and those for 1e-5 and 1e-6 up to 2.8 times.
  constexpr double kNearExcess = 1.3, kFarExcess = 3;
  return {criteria.false_alarm / (kFarExcess * static_cast<double>((cases + 1) * looks)),
          criteria.false_pass / (kNearExcess * static_cast<double>(looks))};
}

double log_limit(const Criteria& criteria, double base_us) {
  return std::log1p(std::max(criteria.min_effect, criteria.min_effect_us / base_us));
}

void decide(Judgement& judgement, const Estimate& estimate, double limit, const Levels& levels, int count) {
  // Rounded times can agree exactly.
  constexpr double kLeastError = 1e-9;
  const double error = std::max(estimate.error, kLeastError);
  const double margin = student_critical(levels.pass, estimate.freedom) * error;
  const double p_slower = student_tail(estimate.centre / error, estimate.freedom);
  judgement.change = {.ratio = std::exp(estimate.centre),
                      .low = std::exp(estimate.centre - margin),
                      .high = std::exp(estimate.centre + margin),
                      .limit = std::exp(limit),
                      .p_slower = p_slower,
                      .count = count};
  for (double* us : {&judgement.base_us, &judgement.new_us}) {
    if (*us < kNoWorkUs * (1 + kLeastError)) *us = 0;
  }
  if (estimate.centre > limit && p_slower < levels.alarm) {
    judgement.verdict = Verdict::regressed;
  } else if (estimate.centre < -limit && 1 - p_slower < levels.alarm) {
    judgement.verdict = Verdict::improved;
  } else {
    judgement.verdict = estimate.centre + margin < limit ? Verdict::passed : Verdict::inconclusive;
  }
}

Judgement judge_mean(const std::vector<Judgement>& cases, const Estimate& scatter, const Criteria& criteria,
                     const Levels& levels, int count) {
  std::vector<double> centres;
  std::vector<double> limits;
  bool all_passed = true;
  for (const Judgement& one : cases) {
    if (!is_in_mean(one)) continue;
    centres.push_back(std::log(one.change->ratio));
    limits.push_back(std::log(one.change->limit));
    all_passed = all_passed && (one.verdict == Verdict::passed || one.verdict == Verdict::improved);
  }
  const double limit = criteria.min_mean_effect ? std::log1p(*criteria.min_mean_effect) : mean(limits);
  Judgement overall{.id = "geometric mean"};
  decide(overall, {mean(centres), scatter.error, scatter.freedom}, limit, levels, count);
  // If every case is under its limit, their mean is under the mean of the limits.
  if (overall.verdict == Verdict::inconclusive && all_passed && limit >= mean(limits)) {
    overall.verdict = Verdict::passed;
  }
  return overall;
}

}  // namespace lb::stats
