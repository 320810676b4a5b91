#include "stats/compare.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "core/text.hpp"
#include "stats/decision.hpp"
#include "stats/matching.hpp"
#include "stats/samples.hpp"
#include "stats/waivers.hpp"

namespace lb::stats {
namespace {

// One id on one side: an entry a run, null where the run lacks it.
using Repeats = std::vector<const Result*>;

struct StoredCase {
  Repeats base, candidate;
};

// The logarithms of a case's medians, or of their means over the cases.
struct LogTimes {
  std::vector<double> base, candidate;
};

// The variance of one process's log time.
struct Variance {
  double value = 0;
  double freedom = 0;
};

std::vector<StoredCase> gather_cases(const std::vector<ResultFile>& base,
                                     const std::vector<ResultFile>& candidate) {
  std::vector<StoredCase> cases;
  std::map<std::string, size_t> places;
  const auto gather = [&](const std::vector<ResultFile>& runs, Repeats StoredCase::*side) {
    for (size_t run = 0; run < runs.size(); ++run) {
      for (const Result& result : runs[run].results) {
        const auto [place, is_new] = places.emplace(result.id, cases.size());
        if (is_new) cases.push_back({Repeats(base.size()), Repeats(candidate.size())});
        (cases[place->second].*side)[run] = &result;
      }
    }
  };
  gather(base, &StoredCase::base);
  gather(candidate, &StoredCase::candidate);
  return cases;
}

// The base counts by its best run and the candidate by its worst, so one bad run is never outvoted.
std::optional<Judgement> judge_repeats(const StoredCase& stored) {
  const auto badness = [](const Result* result) {
    if (result == nullptr) return 2;
    if (result->status == Status::passed) return 0;
    return is_fault(result->status) ? 3 : 1;
  };
  const auto by_badness = [&](const Result* a, const Result* b) { return badness(a) < badness(b); };
  const Result* base = *std::min_element(stored.base.begin(), stored.base.end(), by_badness);
  const Result* candidate = *std::max_element(stored.candidate.begin(), stored.candidate.end(), by_badness);
  if (base == nullptr && candidate == nullptr) return std::nullopt;
  for (const Repeats* side : {&stored.base, &stored.candidate}) {
    for (const Result* repeat : *side) {
      if (base != nullptr && repeat != nullptr) require_same_input(*base, *repeat);
    }
  }
  return judge_statuses(base, candidate);
}

std::vector<double> log_medians(const Repeats& repeats) {
  std::vector<double> logs;
  for (const Result* result : repeats) {
    if (result != nullptr && median_us(*result) > 0) logs.push_back(std::log(result->time_us->median));
  }
  return logs;
}

Variance observed_variance(const LogTimes& times) {
  const Trimmed base = trim(times.base);
  const Trimmed candidate = trim(times.candidate);
  const double freedom = base.kept + candidate.kept - 2;
  return {freedom > 0 ? (base.squares + candidate.squares) / freedom : 0, freedom};
}

// A few runs say little about one case's noise, so the typical case lends it a little of its own.
Variance typical_variance(const std::map<size_t, LogTimes>& cases) {
  constexpr double kMostFreedomLent = 4;
  std::vector<double> variances;
  double freedom = 0;
  for (const auto& [index, times] : cases) {
    const Variance own = observed_variance(times);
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

void judge_stored_times(Comparison& comparison, const std::map<size_t, LogTimes>& timed) {
  const Criteria& criteria = comparison.criteria;
  const Levels levels = corrected_levels(criteria, timed.size(), 1);
  const Variance lent = typical_variance(timed);
  bool assumed = false;
  for (const auto& [index, times] : timed) {
    Judgement& one = comparison.cases[index];
    one.base_us = std::exp(trim(times.base).mean);
    one.new_us = std::exp(trim(times.candidate).mean);
    const Estimate estimate = estimate_difference(times, lent, criteria);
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

void note_mixed_commits(Comparison& comparison, const std::vector<ResultFile>& runs, const char* side) {
  const auto differs = [&](const ResultFile& run) {
    return run.environment.commit != runs.front().environment.commit;
  };
  if (std::any_of(runs.begin(), runs.end(), differs)) {
    comparison.notes.push_back(
        text("The {} runs are of several commits; their differences count as noise.", side));
  }
}

void require_checked(const std::vector<ResultFile>& runs, const char* side) {
  for (const ResultFile& run : runs) {
    if (run.results.empty())
      throw InputError(text("cannot compare: a run of the {} side has no results", side));
    const auto unchecked = std::ranges::find(run.results, Status::unchecked, &Result::status);
    if (unchecked != run.results.end()) {
      throw InputError(text("cannot compare: the {} side's {} was not checked; run it without --brief", side,
                            unchecked->id));
    }
  }
}

// A case that the base did not run either would otherwise look guarded.
void add_unrun_cases(std::vector<Judgement>& judged, const std::vector<ResultFile>& candidate) {
  std::set<std::string> told;
  for (const Judgement& one : judged) {
    if (one.verdict == Verdict::missing || one.verdict == Verdict::failed) told.insert(one.case_id);
  }
  for (const ResultFile& run : candidate) {
    for (const std::string& id : unrun_cases(run.results)) {
      if (told.insert(id).second)
        judged.push_back({.id = id, .case_id = id, .verdict = Verdict::missing, .note = "no variant ran it"});
    }
  }
}

}  // namespace

Comparison compare_runs(const std::vector<ResultFile>& base, const std::vector<ResultFile>& candidate,
                        const Criteria& criteria) {
  Comparison comparison{Method::stored, criteria, base.at(0).environment, candidate.at(0).environment};
  if (const auto difference = conditions_differ(comparison.base, comparison.candidate)) {
    throw InputError("cannot compare results of " + *difference);
  }
  require_checked(base, "base");
  require_checked(candidate, "new");
  comparison.notes = environment_notes(comparison.base, comparison.candidate);
  note_mixed_commits(comparison, base, "base");
  note_mixed_commits(comparison, candidate, "new");

  std::map<size_t, LogTimes> timed;  // by index among the cases
  for (const StoredCase& stored : gather_cases(base, candidate)) {
    std::optional<Judgement> one = judge_repeats(stored);
    if (!one) continue;
    if (one->verdict == Verdict::inconclusive) {
      LogTimes times{log_medians(stored.base), log_medians(stored.candidate)};
      if (times.base.empty() || times.candidate.empty()) {
        one->verdict = times.base.empty() ? Verdict::unmatched : Verdict::missing;
        one->note = times.base.empty() ? "the base has no time" : "now it has no time";
      } else {
        timed.emplace(comparison.cases.size(), std::move(times));
      }
    }
    comparison.cases.push_back(std::move(*one));
  }
  add_unrun_cases(comparison.cases, candidate);
  judge_stored_times(comparison, timed);
  return comparison;
}

}  // namespace lb::stats
