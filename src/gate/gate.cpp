#include "gate/gate.hpp"

#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "gate/agenda.hpp"
#include "gate/crew.hpp"
#include "run/provenance.hpp"
#include "stats/lines.hpp"
#include "stats/matching.hpp"
#include "stats/paired.hpp"

namespace lb::gate {
namespace {

using stats::Verdict;

void add_times(stats::PairedTest& test, size_t line, Cost cost, const Match& match) {
  if (const std::optional<Result>& fault = match.faults[kNew]) {
    test.drop(line, Verdict::failed, "while timed, " + stats::status_text(*fault));
  } else if (const std::optional<Result>& of_base = match.faults[kBase]) {
    test.drop(line, Verdict::unmatched, "while timed, the base was " + stats::status_text(*of_base));
  } else if (match.disturbed) {
    test.drop(line, Verdict::inconclusive, stats::kDisturbedNote);
  } else {
    for (size_t pair = 0; pair < match.results[kBase].size(); ++pair) {
      test.add_pair(line, stats::line_us(match.results[kBase][pair], cost),
                    stats::line_us(match.results[kNew][pair], cost));
    }
  }
}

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
    const Agenda agenda(begin_comparison(), *sweep_, checkers_[kBase], checkers_[kNew],
                        launcher_.greeting(kNew).uncovered);
    stats::PairedTest test(agenda.comparison());
    size_t done = 0;
    for (const size_t pairs : stats::kLooks) {
      const std::vector<size_t> open = test.undecided();
      if (open.empty()) break;
      say(text("timing {} of {} lines, up to {} pairs", open.size(), agenda.comparison().cases.size(),
               pairs));
      add_pairs(test, agenda, open, pairs - done);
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

  stats::Comparison begin_comparison() const {
    BySide<Environment> sides;
    for (const Side side : {kBase, kNew}) {
      sides[side] = checkers_[side].environment();
      const Build& build = options_->builds[side];
      sides[side].labels = build.labels;
      run::add_sources(sides[side], build.plugins, build.tuning);
    }
    stats::Comparison comparison =
        stats::begin_comparison(options_->calibrate ? stats::Method::calibration : stats::Method::paired,
                                options_->criteria, sides[kBase], sides[kNew]);
    if (const std::string& why = launcher_.greeting(kNew).why_no_gpu; !why.empty()) {
      comparison.notes.push_back(text("No GPU ({}), so only the CPU's variants ran.", why));
    }
    return comparison;
  }

  void add_pairs(stats::PairedTest& test, const Agenda& agenda, const std::vector<size_t>& open,
                 size_t pairs) {
    // The lines of one subject lie together.
    std::vector<Match> matches;
    for (const size_t line : open) {
      if (matches.empty() || matches.back().subject != agenda.subject(line))
        matches.push_back({agenda.subject(line)});
      const Cost cost = agenda.comparison().cases[line].cost;
      matches.back().with_costs |= cost == Cost::schedule_us || cost == Cost::pack_us;
    }
    crew_.time_pairs(pairs, matches);
    auto match = matches.begin();
    for (const size_t line : open) {
      if (match->subject != agenda.subject(line)) ++match;
      add_times(test, line, agenda.comparison().cases[line].cost, *match);
    }
  }

  const GateOptions* options_;
  const Sweep* sweep_;
  report::Progress* progress_;
  Stopwatch elapsed_;
  Launcher launcher_;
  std::vector<Checker> checkers_;  // by Side
  Crew crew_;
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
