#include "gate/gate.hpp"

#include <set>

#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "gate/checker.hpp"
#include "gate/crew.hpp"
#include "stats/matching.hpp"
#include "stats/paired.hpp"

namespace lb::gate {
namespace {

using stats::Verdict;

const Result* result_of(const Entry* entry) { return entry != nullptr ? &entry->result.value() : nullptr; }

class Gate {
 public:
  Gate(const GateOptions& options, const Sweep& sweep, report::Progress& progress)
      : options_(&options),
        sweep_(&sweep),
        progress_(&progress),
        launcher_(options),
        crew_(launcher_, options, progress) {}

  stats::Comparison run() {
    if (launcher_.processes() == 1) {
      check_in_turn();
    } else {
      check_together();
    }
    stats::PairedTest test(judge_checks());
    size_t done = 0;
    for (const size_t pairs : stats::kLooks) {
      const std::vector<size_t> open = test.undecided();
      if (open.empty()) break;
      say(text("timing {} of {} results, up to {} pairs", open.size(), checkers_[kNew].entries().size(),
               pairs));
      add_pairs(test, open, pairs - done);
      done = pairs;
    }
    crew_.dismiss();
    const Crew::Seconds& seconds = crew_.seconds();
    say(text("done; the pairs took {:.1f} s to start and end, {:.1f} s to prepare and {:.1f} s to time",
             seconds.starting, seconds.preparing, seconds.timing));
    return test.comparison();
  }

 private:
  void say(const std::string& step) { progress_->say(text("{:5.1f} s  {}", elapsed_.seconds(), step)); }

  void start_checkers(const std::vector<Side>& sides) {
    for (auto& worker : launcher_.start_checkers(sides)) {
      checkers_.emplace_back(launcher_, std::move(worker), *progress_);
    }
  }

  void choose(Side side) { checkers_[side].choose(*sweep_, side == kNew ? &checkers_[kBase] : nullptr); }

  void check_in_turn() {
    for (const Side side : {kBase, kNew}) {
      start_checkers({side});
      say(side == kBase ? "checking the base build" : "checking the new build");
      choose(side);
      checkers_[side].check();
    }
  }

  void check_together() {
    start_checkers({kBase, kNew});
    say("choosing configurations on " + launcher_.greeting(kBase).environment.device.name);
    for (const Side side : {kBase, kNew}) choose(side);
    say("checking both builds");
    if (!launcher_.overlaps()) {
      for (Checker& checker : checkers_) checker.check();
      return;
    }
    all_at_once(checkers_.size() + 1, [&](size_t i) {
      return i < checkers_.size() ? checkers_[i].check() : crew_.start_ahead(stats::kLooks.front());
    });
  }

  // The cases to time are left inconclusive.
  stats::Comparison judge_checks() {
    const worker::Greeting& greeting = launcher_.greeting(kNew);
    stats::Comparison comparison{options_->calibrate ? stats::Method::calibration : stats::Method::paired,
                                 options_->criteria, launcher_.greeting(kBase).environment,
                                 greeting.environment};
    comparison.notes = stats::environment_notes(comparison.base, comparison.candidate);
    if (!greeting.why_no_gpu.empty()) {
      comparison.notes.push_back(text("No GPU ({}), so only the CPU's variants ran.", greeting.why_no_gpu));
    }
    const auto judge = [&](const Entry* base, const Entry* candidate) {
      if (auto one = stats::judge_statuses(result_of(base), result_of(candidate))) {
        comparison.cases.push_back(std::move(*one));
      }
    };
    for (const Entry& entry : checkers_[kNew].entries()) judge(checkers_[kBase].find(entry.id), &entry);
    for (const Entry& entry : checkers_[kBase].entries()) {
      if (checkers_[kNew].find(entry.id) == nullptr) judge(&entry, nullptr);
    }
    add_unrun_cases(comparison.cases);
    for (const stats::Judgement& one : comparison.cases) ids_.push_back(one.id);
    return comparison;
  }

  // A case that both builds decline would otherwise look guarded.
  void add_unrun_cases(std::vector<stats::Judgement>& judged) const {
    std::set<std::string> seen;
    for (const stats::Judgement& one : judged) seen.insert(one.case_id);
    const auto add = [&](const std::string& id, const std::string& note) {
      if (seen.insert(id).second)
        judged.push_back({.id = id, .case_id = id, .verdict = Verdict::missing, .note = note});
    };
    for (const Entry& entry : checkers_[kNew].entries()) {
      add(entry.job.case_id,
          text("no variant ran it; {} is {}", entry.job.variant, stats::status_text(*result_of(&entry))));
    }
    for (const std::string& id : launcher_.greeting(kNew).uncovered) add(id, "no variant ran it");
  }

  void add_pairs(stats::PairedTest& test, const std::vector<size_t>& open, size_t pairs) {
    std::vector<Match> matches(open.size());
    for (size_t i = 0; i < open.size(); ++i) {
      for (const Side side : {kBase, kNew}) matches[i].jobs[side] = checkers_[side].find(ids_[open[i]])->job;
    }
    crew_.time_pairs(pairs, matches);
    for (size_t i = 0; i < open.size(); ++i) {
      const auto& [jobs, times_us, faults] = matches[i];
      if (faults[kNew]) {
        test.drop(open[i], Verdict::failed, "while timed, " + stats::status_text(*faults[kNew]));
      } else if (faults[kBase]) {
        test.drop(open[i], Verdict::unmatched,
                  "while timed, the base was " + stats::status_text(*faults[kBase]));
      } else {
        for (size_t pair = 0; pair < pairs; ++pair)
          test.add_pair(open[i], times_us[kBase][pair], times_us[kNew][pair]);
      }
    }
  }

  const GateOptions* options_;
  const Sweep* sweep_;
  report::Progress* progress_;
  Stopwatch elapsed_;
  Launcher launcher_;
  std::vector<Checker> checkers_;  // by Side
  Crew crew_;
  std::vector<std::string> ids_;  // of the comparison's cases
};

}  // namespace

stats::Comparison run_gate(GateOptions options, report::Progress& progress) {
  const Sweep sweep = worker::load_setup_sweep(options.setup);
  // Given a shipped sweep's name, each build would read its own copy.
  options.setup.sweep = sweep.file;
  try {
    return Gate(options, sweep, progress).run();
  } catch (const Crowded& shortage) {
    progress.say(text("{}; starting again with --processes 1.", shortage.what()));
  }
  options.processes = 1;
  return Gate(options, sweep, progress).run();
}

}  // namespace lb::gate
