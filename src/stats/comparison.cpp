#include "stats/comparison.hpp"

#include <algorithm>

namespace lb::stats {

int Comparison::count(Verdict verdict) const {
  return static_cast<int>(std::count_if(cases.begin(), cases.end(), [&](const Judgement& one) {
    return one.verdict == verdict && !one.waiver;
  }));
}

int Comparison::waived() const {
  return static_cast<int>(
      std::count_if(cases.begin(), cases.end(), [](const Judgement& one) { return one.waiver.has_value(); }));
}

Verdict Comparison::overall() const {
  const auto is_missing = [](const Judgement& one) { return one.verdict == Verdict::missing; };
  const bool ran_nothing = !cases.empty() && std::ranges::all_of(cases, is_missing);
  if (ran_nothing || count(Verdict::failed) + count(Verdict::missing) > 0) return Verdict::failed;
  for (const Verdict verdict : {Verdict::regressed, Verdict::inconclusive}) {
    if (count(verdict) > 0 || (geometric_mean && geometric_mean->verdict == verdict)) return verdict;
  }
  const auto is_judged = [](const Judgement& one) { return one.change || one.waiver; };
  return std::ranges::any_of(cases, is_judged) ? Verdict::passed : Verdict::inconclusive;
}

ExitStatus exit_status(const Comparison& comparison, OnInconclusive policy) {
  const Verdict overall = comparison.overall();
  if (overall == Verdict::failed) return ExitStatus::failed;
  if (overall == Verdict::passed || comparison.method == Method::calibration) return ExitStatus::fine;
  if (overall == Verdict::regressed || policy == OnInconclusive::fail) return ExitStatus::regression;
  return policy == OnInconclusive::pass ? ExitStatus::fine : ExitStatus::inconclusive;
}

}  // namespace lb::stats
