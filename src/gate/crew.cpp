#include "gate/crew.hpp"

#include <algorithm>
#include <utility>

#include "core/random.hpp"
#include "core/stopwatch.hpp"

namespace lb::gate {
namespace {

// Of one turn, while other work disturbs it.
constexpr int kMostTries = 4;

bool is_over(const Match& match) { return match.faults[kBase] || match.faults[kNew] || match.disturbed; }

// Whose turn it is, counting over all pairs. A toss orders every other pair, and the next has the opposite
// order: were all tossed, a run of one order could pass a penalty for going second off as a regression.
Side side_at(uint64_t seed, size_t turn) {
  const size_t pair = turn / 2;
  return static_cast<Side>((random_bits(seed, pair / 2) ^ pair ^ turn) & 1);
}

}  // namespace

void Crew::start_ahead(size_t pairs) {
  start_wave(std::min(2 * pairs, launcher_->processes()));
  wave_is_fresh_ = true;
}

void Crew::time_pairs(size_t pairs, std::vector<Match>& matches) {
  progress_->start(2 * pairs * matches.size());
  for (size_t left = 2 * pairs; left > 0; left -= wave_.size()) {
    if (!std::exchange(wave_is_fresh_, false)) start_wave(std::min(left, launcher_->processes()));
    for (Match& match : matches) {
      progress_->working_on(match.subject->id);
      if (launcher_->overlaps() && !is_over(match)) prepare(match);
      take_turns(match);
    }
  }
}

// Each new process takes the place of an old one, so no more are open at once than are allowed.
void Crew::start_wave(size_t count) {
  const Stopwatch elapsed;
  earlier_processes_ += wave_.size();
  wave_.resize(std::max(count, wave_.size()));
  all_at_once(wave_.size(), [&](size_t i) {
    wave_[i] = {side_at(seed_, earlier_processes_ + i), nullptr};
    if (i < count) wave_[i].worker = launcher_->start_timer(wave_[i].side);
  });
  wave_.resize(count);
  seconds_.starting += elapsed.seconds();
}

Result Crew::measure(const Process& process, const Match& match, const harness::Effort& effort) const {
  const Subject& subject = *match.subject;
  const tune::StepJobs& jobs = subject.jobs[process.side];
  return subject.network != nullptr ? launcher_->replay(*process.worker, *subject.network, jobs, effort)
                                    : launcher_->measure(*process.worker, jobs.begin()->second, effort);
}

// A worker keeps its latest case's edges, inputs and maps, so a rehearsal leaves only the timing to do.
void Crew::prepare(Match& match) {
  const Stopwatch elapsed;
  std::vector<Result> results(wave_.size());
  all_at_once(wave_.size(),
              [&](size_t i) { results[i] = measure(wave_[i], match, harness::Effort::rehearsal()); });
  for (size_t i = 0; i < wave_.size(); ++i) {
    if (median_us(results[i]) <= 0) match.faults[wave_[i].side] = results[i];
  }
  seconds_.preparing += elapsed.seconds();
}

void Crew::take_turns(Match& match) {
  const Stopwatch elapsed;
  const uint64_t seed = random_bits(seed_, std::hash<std::string>()(match.subject->id));
  harness::Effort effort = effort_;
  effort.costs = match.with_costs;
  for (size_t turn = 0; turn < wave_.size(); ++turn) {
    progress_->advance();
    if (is_over(match)) continue;
    // Where both of a pair are open, each case has an order of its own.
    const bool swapped = wave_.size() > 1 && wave_[turn].side != side_at(seed, earlier_processes_ + turn);
    const Process& process = wave_[swapped ? turn ^ 1 : turn];
    Result result = measure(process, match, effort);
    for (int tries = 1; result.disturbed && tries < kMostTries; ++tries)
      result = measure(process, match, effort);
    match.disturbed = result.disturbed;
    if (median_us(result) > 0) {
      match.results[process.side].push_back(std::move(result));
    } else {
      match.faults[process.side] = std::move(result);
    }
  }
  seconds_.timing += elapsed.seconds();
}

}  // namespace lb::gate
