#include "gate/crew.hpp"

#include <algorithm>
#include <utility>

#include "core/random.hpp"
#include "core/stopwatch.hpp"

namespace lb::gate {
namespace {

bool is_over(const Match& match) { return match.faults[kBase] || match.faults[kNew]; }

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
      progress_->working_on(match.jobs[kNew].id());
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

// A worker keeps its latest case's edges, inputs and maps, so a trial run leaves only the timing to do.
void Crew::prepare(Match& match) {
  constexpr harness::Effort kTrial{.check = false, .costs = false, .min_samples = 1, .max_seconds = 0};
  const Stopwatch elapsed;
  std::vector<Result> results(wave_.size());
  all_at_once(wave_.size(), [&](size_t i) {
    results[i] = launcher_->measure(*wave_[i].worker, match.jobs[wave_[i].side], kTrial);
  });
  for (size_t i = 0; i < wave_.size(); ++i) {
    if (median_us(results[i]) <= 0) match.faults[wave_[i].side] = results[i];
  }
  seconds_.preparing += elapsed.seconds();
}

void Crew::take_turns(Match& match) {
  const Stopwatch elapsed;
  const uint64_t seed = random_bits(seed_, std::hash<std::string>()(match.jobs[kNew].id()));
  for (size_t turn = 0; turn < wave_.size(); ++turn) {
    progress_->advance();
    if (is_over(match)) continue;
    // Where both of a pair are open, each case has an order of its own.
    const bool swapped = wave_.size() > 1 && wave_[turn].side != side_at(seed, earlier_processes_ + turn);
    const Process& process = wave_[swapped ? turn ^ 1 : turn];
    Result result = launcher_->measure(*process.worker, match.jobs[process.side], effort_);
    if (median_us(result) > 0) {
      match.times_us[process.side].push_back(result.time_us->median);
    } else {
      match.faults[process.side] = std::move(result);
    }
  }
  seconds_.timing += elapsed.seconds();
}

}  // namespace lb::gate
