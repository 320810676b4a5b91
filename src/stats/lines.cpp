#include "stats/lines.hpp"

#include <algorithm>
#include <limits>

#include "core/text.hpp"
#include "stats/decision.hpp"
#include "stats/matching.hpp"

namespace lb::stats {
namespace {

void judge_memory(Judgement& line, double base, double candidate, const Criteria& criteria) {
  line.base_bytes = static_cast<int64_t>(base);
  line.new_bytes = static_cast<int64_t>(candidate);
  const double ratio = base > 0 ? candidate / base : std::numeric_limits<double>::infinity();
  const double limit = 1 + criteria.min_effect;
  line.change = {.ratio = ratio, .low = ratio, .high = ratio, .limit = limit};
  line.verdict = ratio * limit < 1 ? Verdict::improved : Verdict::passed;
  if (ratio > limit) line.verdict = Verdict::regressed;
}

}  // namespace

double timer_floor_us(double step_us, TimingMode timing) {
  // What CUDA promises of its events.
  constexpr double kAssumedStepUs = 0.5;
  // A warm sample of a 10 us kernel spreads the step over 20 launches or more, and no timer's is far over 1
  // us.
  constexpr double kMostWarmUs = 2 * 1.0 / 20;
  // Each of two times may be off by a step.
  const double floor = 2 * (step_us > 0 ? step_us : kAssumedStepUs);
  return timing == TimingMode::warm ? std::min(floor, kMostWarmUs) : floor;
}

Comparison begin_comparison(Method method, Criteria criteria, const Environment& base,
                            const Environment& candidate) {
  if (criteria.floor_follows_timer)
    criteria.min_effect_us = timer_floor_us(std::max(base.timer_us, candidate.timer_us), base.timing);
  return {method, std::move(criteria), base, candidate, {}, {}, environment_notes(base, candidate)};
}

Result replay_as_result(const std::string& network_id, double replayed_us, bool disturbed) {
  Result result{.id = line_id(network_id, Cost::replayed_us), .case_id = network_id, .disturbed = disturbed};
  result.status = replayed_us > 0 ? Status::passed : Status::crashed;
  if (replayed_us > 0) result.time_us = {.median = replayed_us};
  if (replayed_us <= 0) result.reason = "its replay failed";
  return result;
}

std::vector<Judgement> lines_of_config(const Judgement& launch, const Result& base, const Result& candidate,
                                       const Criteria& criteria) {
  std::vector<Judgement> lines;
  for (const Cost cost : kCostsOfConfig) {
    const std::optional<double> before = cost_of(base, cost), after = cost_of(candidate, cost);
    if (!before || !after || (*before <= 0 && *after <= 0)) continue;
    Judgement& line = lines.emplace_back(Judgement{.id = line_id(launch.id, cost),
                                                   .case_id = launch.case_id,
                                                   .verdict = Verdict::inconclusive,
                                                   .cost = cost,
                                                   .base_config = base.config,
                                                   .new_config = candidate.config,
                                                   .variant = launch.variant});
    if (!is_time(cost)) judge_memory(line, *before, *after, criteria);
  }
  return lines;
}

double line_us(const Result& result, Cost cost) {
  return std::max(kNoWorkUs, cost_of(result, cost == Cost::replayed_us ? Cost::time_us : cost).value_or(0));
}

bool is_asked_for(const Judgement& line, const Criteria& criteria) {
  const auto names_it = [&](const std::string& glob) { return glob_matches(glob, line.id); };
  return criteria.only.empty() || line.verdict == Verdict::failed ||
         std::ranges::any_of(criteria.only, names_it);
}

void require_asked_lines(const Comparison& comparison) {
  // A wrong result has no lines for its costs.
  if (comparison.count(Verdict::failed) > 0) return;
  for (const std::string& glob : comparison.criteria.only) {
    const auto is_named = [&](const Judgement& line) { return glob_matches(glob, line.id); };
    if (std::ranges::none_of(comparison.cases, is_named))
      throw InputError(
          text("--only \"{}\" matches no line; ids look like CASE/VARIANT or CASE/VARIANT:pack_us", glob));
  }
}

std::string changed_launches_note(const std::vector<std::string>& base,
                                  const std::vector<std::string>& candidate) {
  size_t changed = 0;
  for (size_t i = 0; i < candidate.size(); ++i)
    changed += i >= base.size() || base[i] != candidate[i] ? 1 : 0;
  return changed == 0 ? "" : text("another kernel in {} of {} launches", changed, candidate.size());
}

}  // namespace lb::stats
