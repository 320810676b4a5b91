#include "stats/compare.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <set>

#include "core/text.hpp"
#include "stats/lines.hpp"
#include "stats/matching.hpp"
#include "stats/unpaired.hpp"

namespace lb::stats {
namespace {

// At a gate's level, three runs a side at 2% noise would miss a fifth of all 20% slowdowns.
constexpr double kStoredFalseAlarm = 0.01;

// One id on one side: an entry a run, null where the run lacks it.
using Repeats = std::vector<const Result*>;

struct StoredCase {
  Repeats base, candidate;
};

// Each run's results, or its replays in their form.
using Side = std::vector<const std::vector<Result>*>;

std::vector<StoredCase> gather_cases(const Side& base, const Side& candidate) {
  std::vector<StoredCase> cases;
  std::map<std::string, size_t> places;
  const auto gather = [&](const Side& runs, Repeats StoredCase::*side) {
    for (size_t run = 0; run < runs.size(); ++run) {
      for (const Result& result : *runs[run]) {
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

Repeats timed_repeats(Repeats repeats) {
  std::erase_if(repeats, [](const Result* result) { return result == nullptr || median_us(*result) <= 0; });
  return repeats;
}

std::vector<double> calm_logs(const Repeats& repeats, Cost cost) {
  std::vector<double> logs;
  for (const Result* result : repeats) {
    if (!result->disturbed) logs.push_back(std::log(line_us(*result, cost)));
  }
  return logs;
}

Repeats with_config(Repeats repeats, const std::string& config) {
  std::erase_if(repeats, [&](const Result* result) { return result->config != config; });
  return repeats;
}

// Repeats of a run choose other winners by chance. This is the one that `score` rates highest.
template <class Score>
const std::string& config_by(const Repeats& repeats, Score score) {
  return std::ranges::max(repeats, {}, [&](const Result* result) { return score(result->config); })->config;
}

const std::string& usual_config(const Repeats& repeats) {
  return config_by(repeats, [&](const std::string& config) { return with_config(repeats, config).size(); });
}

// The runs of the configuration that both sides chose most often.
StoredCase of_one_config(const StoredCase& timed) {
  const std::string& shared = config_by(timed.base, [&](const std::string& config) {
    return std::min(with_config(timed.base, config).size(), with_config(timed.candidate, config).size());
  });
  return {with_config(timed.base, shared), with_config(timed.candidate, shared)};
}

// Gathers a comparison's lines, and the times that are to decide them.
class Lines {
 public:
  explicit Lines(Comparison& comparison) : comparison_(&comparison) {}

  void add_result(const StoredCase& stored) {
    StoredCase timed;
    std::optional<Judgement> launch = match(stored, timed);
    if (!launch) return;
    if (launch->verdict != Verdict::inconclusive) return add(*launch, {});
    const StoredCase like = of_one_config(timed);
    launch->base_config = usual_config(timed.base);
    launch->new_config = usual_config(timed.candidate);
    if (like.candidate.empty()) {
      launch->note = kOtherConfigNote;
      return add(*launch, timed);
    }
    add(*launch, timed);
    for (const Judgement& line :
         lines_of_config(*launch, *like.base.front(), *like.candidate.front(), comparison_->criteria)) {
      add(line, like);
    }
  }

  void add_network(const StoredCase& stored, const std::string& note) {
    StoredCase timed;
    std::optional<Judgement> line = match(stored, timed);
    if (!line) return;
    line->cost = Cost::replayed_us;
    if (line->verdict == Verdict::inconclusive) line->note = note;
    add(*line, timed);
  }

  void add(Judgement line, const StoredCase& timed) {
    if (!is_asked_for(line, comparison_->criteria)) return;
    if (line.verdict == Verdict::inconclusive) {
      LogTimes times{calm_logs(timed.base, line.cost), calm_logs(timed.candidate, line.cost)};
      if (times.base.empty() || times.candidate.empty()) {
        line.note = kDisturbedNote;
      } else {
        times_.emplace(comparison_->cases.size(), std::move(times));
      }
    }
    comparison_->cases.push_back(std::move(line));
  }

  // By index among the comparison's cases.
  const std::map<size_t, LogTimes>& times() const { return times_; }

 private:
  // Inconclusive if `timed` has runs of both sides.
  static std::optional<Judgement> match(const StoredCase& stored, StoredCase& timed) {
    std::optional<Judgement> line = judge_repeats(stored);
    timed = {timed_repeats(stored.base), timed_repeats(stored.candidate)};
    if (line && line->verdict == Verdict::inconclusive && (timed.base.empty() || timed.candidate.empty())) {
      line->verdict = timed.base.empty() ? Verdict::unmatched : Verdict::missing;
      line->note = timed.base.empty() ? "the base has no time" : "now it has no time";
    }
    return line;
  }

  Comparison* comparison_;
  std::map<size_t, LogTimes> times_;
};

Side results_of(const std::vector<ResultFile>& runs) {
  Side side;
  for (const ResultFile& run : runs) side.push_back(&run.results);
  return side;
}

// The variant and configuration of each of the network's launches, in the first run that has it.
std::vector<std::string> kernels_of(const std::vector<ResultFile>& runs, const std::string& id) {
  std::vector<std::string> kernels;
  for (const ResultFile& run : runs) {
    const auto network = std::ranges::find(run.networks, id, network_id);
    if (network == run.networks.end()) continue;
    for (const std::string& chosen : network->chosen) {
      const auto result = std::ranges::find(run.results, chosen, &Result::id);
      kernels.push_back(result == run.results.end() ? chosen : result->variant + "/" + result->config);
    }
    break;
  }
  return kernels;
}

void add_networks(Lines& lines, const std::vector<ResultFile>& base,
                  const std::vector<ResultFile>& candidate) {
  std::deque<std::vector<Result>> replays;
  const auto replays_of = [&](const std::vector<ResultFile>& runs) {
    Side side;
    for (const ResultFile& run : runs) {
      side.push_back(&replays.emplace_back());
      for (const NetworkTotal& network : run.networks)
        replays.back().push_back(
            replay_as_result(network_id(network), network.replayed_us, network.disturbed));
    }
    return side;
  };
  for (const StoredCase& stored : gather_cases(replays_of(base), replays_of(candidate))) {
    const Result* last = stored.candidate.back();
    const std::string id = last != nullptr ? last->case_id : "";
    lines.add_network(stored, changed_launches_note(kernels_of(base, id), kernels_of(candidate, id)));
  }
}

void note_mixed_builds(Comparison& comparison, const std::vector<ResultFile>& runs, const char* side) {
  const auto differs = [&](const ResultFile& run) {
    const Environment &own = run.environment, &first = runs.front().environment;
    return own.commit != first.commit || own.plugins != first.plugins || own.tuning != first.tuning;
  };
  if (std::any_of(runs.begin(), runs.end(), differs)) {
    comparison.notes.push_back(text(
        "The {} runs are of several commits, plug-ins or tables; their differences count as noise.", side));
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
std::vector<Judgement> unrun_lines(const std::vector<Judgement>& judged,
                                   const std::vector<ResultFile>& candidate) {
  std::vector<Judgement> unrun;
  std::set<std::string> told;
  for (const Judgement& one : judged) {
    if (one.verdict == Verdict::missing || one.verdict == Verdict::failed) told.insert(one.case_id);
  }
  for (const ResultFile& run : candidate) {
    for (const std::string& id : unrun_cases(run.results)) {
      if (told.insert(id).second)
        unrun.push_back({.id = id, .case_id = id, .verdict = Verdict::missing, .note = "no variant ran it"});
    }
  }
  return unrun;
}

}  // namespace

Comparison compare_runs(const std::vector<ResultFile>& base, const std::vector<ResultFile>& candidate,
                        const Criteria& criteria) {
  Comparison comparison =
      begin_comparison(Method::stored, criteria, base.at(0).environment, candidate.at(0).environment);
  comparison.criteria.false_alarm = kStoredFalseAlarm;
  if (const auto difference = conditions_differ(comparison.base, comparison.candidate)) {
    throw InputError("cannot compare results of " + *difference);
  }
  require_checked(base, "base");
  require_checked(candidate, "new");
  note_mixed_builds(comparison, base, "base");
  note_mixed_builds(comparison, candidate, "new");

  Lines lines(comparison);
  for (const StoredCase& stored : gather_cases(results_of(base), results_of(candidate)))
    lines.add_result(stored);
  add_networks(lines, base, candidate);
  for (const Judgement& unrun : unrun_lines(comparison.cases, candidate)) lines.add(unrun, {});
  require_asked_lines(comparison);
  judge_unpaired(comparison, lines.times());
  return comparison;
}

}  // namespace lb::stats
