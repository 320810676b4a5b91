#include "stats/paired.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "stats/decision.hpp"
#include "stats/student.hpp"
#include "stats/waivers.hpp"

namespace lb::stats {
namespace {

std::vector<double> log_ratios(const PairedTimes& times, size_t pairs) {
  std::vector<double> ratios(pairs);
  for (size_t i = 0; i < pairs; ++i) ratios[i] = std::log(times.new_us[i] / times.base_us[i]);
  return ratios;
}

// A case that passed but seems faster by the minimum effect may yet prove improved.
bool is_settled(const Judgement& one) {
  if (one.verdict == Verdict::passed) return one.change->ratio * one.change->limit >= 1;
  return one.verdict != Verdict::inconclusive;
}

Judgement judge_at(Judgement one, const PairedTimes& times, size_t pairs, const Criteria& criteria,
                   const Levels& levels) {
  const std::vector<double> ratios = log_ratios(times, pairs);
  const Trimmed trimmed = trim(ratios);
  // Both times are geometric means over the pairs that the trim keeps, so they show the ratio.
  std::vector<size_t> order(pairs);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t pair) { return ratios[pair]; });
  std::vector<double> base_logs;
  for (const size_t pair : std::span(order).subspan((pairs - trimmed.kept) / 2, trimmed.kept)) {
    base_logs.push_back(std::log(times.base_us[pair]));
  }
  one.base_us = std::exp(mean(base_logs));
  one.new_us = one.base_us * std::exp(trimmed.mean);
  decide(one, trimmed.estimate(), log_limit(criteria, one.base_us), levels, static_cast<int>(pairs));
  return one;
}

// Later looks sharpen the interval, but never take a verdict back to inconclusive.
void judge_by_looks(Judgement& one, const PairedTimes& times, const Criteria& criteria,
                    const Levels& levels) {
  for (const size_t pairs : kLooks) {
    if (pairs > times.base_us.size() || one.verdict == Verdict::regressed) return;
    const Judgement later = judge_at(one, times, pairs, criteria, levels);
    if (one.verdict == Verdict::inconclusive || later.verdict != Verdict::inconclusive) one = later;
  }
}

// The scatter comes from each pair's own mean over the cases, since cases share their process's luck.
std::optional<Judgement> paired_mean(const Comparison& comparison, const std::vector<PairedTimes>& times,
                                     const Levels& levels) {
  std::vector<const PairedTimes*> members;
  size_t pairs = kLooks.back();
  for (size_t i = 0; i < times.size(); ++i) {
    if (!is_in_mean(comparison.cases[i])) continue;
    members.push_back(&times[i]);
    pairs = std::min(pairs, times[i].base_us.size());
  }
  if (members.empty()) return std::nullopt;
  std::vector<double> means(pairs);
  for (const PairedTimes* member : members) {
    const std::vector<double> ratios = log_ratios(*member, pairs);
    for (size_t i = 0; i < pairs; ++i) means[i] += ratios[i] / static_cast<double>(members.size());
  }
  return judge_mean(comparison.cases, trim(means).estimate(), comparison.criteria, levels,
                    static_cast<int>(pairs));
}

// To regress, the estimate must pass both the minimum effect and the corrected level.
Sensitivity sensitivity_of(const PairedTimes& times, double limit, const Levels& levels) {
  constexpr double kMissChance = 0.2;
  const size_t pairs = times.base_us.size();
  const Estimate estimate = trim(log_ratios(times, pairs)).estimate();
  const double critical = student_critical(levels.alarm, estimate.freedom);
  const double margin = student_critical(kMissChance, estimate.freedom) * estimate.error;
  // The level's threshold scatters too, with each gate's own estimate of the error.
  const double past_level =
      critical * estimate.error + margin * std::sqrt(1 + critical * critical / (2 * estimate.freedom));
  return {.noise = estimate.error * std::sqrt(static_cast<double>(pairs) / 2),
          .detectable = std::expm1(std::max(std::log(limit) + margin, past_level))};
}

}  // namespace

PairedTest::PairedTest(Comparison untimed)
    : untimed_(std::move(untimed)),
      times_(untimed_.cases.size()),
      dropped_(untimed_.cases.size()),
      timed_cases_(untimed_.count(Verdict::inconclusive)) {}

std::vector<size_t> PairedTest::undecided() const {
  const Comparison so_far = comparison();
  std::vector<size_t> indices;
  for (size_t i = 0; i < times_.size(); ++i) {
    if (wants_pairs(i, so_far)) indices.push_back(i);
  }
  return indices;
}

bool PairedTest::wants_pairs(size_t index, const Comparison& so_far) const {
  const size_t pairs = times_[index].base_us.size();
  const Judgement& untimed = untimed_.cases[index];
  if (untimed.verdict != Verdict::inconclusive || dropped_[index] || pairs >= kLooks.back()) return false;
  if (pairs == 0 || untimed_.method == Method::calibration) return true;
  // Under a limit of its own the mean can be open while every case is decided.
  const bool mean_is_open = untimed_.criteria.min_mean_effect && so_far.geometric_mean &&
                            so_far.geometric_mean->verdict == Verdict::inconclusive;
  return (mean_is_open && untimed.cost == Cost::time_us) || !is_settled(so_far.cases[index]);
}

void PairedTest::add_pair(size_t index, double base_us, double new_us) {
  times_[index].base_us.push_back(base_us);
  times_[index].new_us.push_back(new_us);
}

void PairedTest::drop(size_t index, Verdict verdict, const std::string& note) {
  untimed_.cases[index].verdict = verdict;
  untimed_.cases[index].note = note;
  times_[index] = {};
  dropped_[index] = true;
}

Comparison PairedTest::comparison() const {
  Comparison comparison = untimed_;
  const Levels levels = corrected_levels(comparison.criteria, timed_cases_, kLooks.size());
  for (size_t i = 0; i < times_.size(); ++i) {
    Judgement& one = comparison.cases[i];
    judge_by_looks(one, times_[i], comparison.criteria, levels);
    one.pairs = times_[i];
    if (one.change && is_time(one.cost) && comparison.method == Method::calibration) {
      one.sensitivity = sensitivity_of(times_[i], one.change->limit, levels);
    }
  }
  apply_waivers(comparison);
  comparison.geometric_mean = paired_mean(comparison, times_, levels);
  return comparison;
}

}  // namespace lb::stats
