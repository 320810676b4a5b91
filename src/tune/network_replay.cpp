#include "tune/network_replay.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "sweep/case_id.hpp"
#include "tune/contest.hpp"

namespace lb::tune {
namespace {

// An inverse layer's map is that of the layer that it undoes.
std::string map_name(const Case& one) {
  if (one.layer.support != Support::inverse || !one.target) {
    return text("level {} {}", one.input.steps.size(), geometry_label(one.layer));
  }
  return text("level {} {}", one.target->steps.size(), geometry_label(one.input.steps.back()));
}

}  // namespace

Winners cheapest_together(const NetworkRun& run, const Rivals& rivals) {
  std::map<std::string, int> launches;
  for (const NetworkLaunch& launch : run.launches) ++launches[launch.case_id];
  std::vector<Contest> contests;
  for (const auto& [case_id, count] : launches) {
    if (!rivals.contains(case_id)) return {};
    contests.push_back({{count, run.step == kTraining}, rivals.at(case_id)});
  }
  const Choice choice = cheapest_choice(menu_of(contests));
  Winners winners;
  for (size_t i = 0; i < contests.size(); ++i) {
    const Result* winner = contests[i].results[choice[i]];
    winners[winner->case_id] = winner;
  }
  return winners;
}

StepJobs jobs_of(const Winners& winners) {
  StepJobs jobs;
  for (const auto& [case_id, result] : winners) jobs[case_id] = {case_id, result->variant, result->config};
  return jobs;
}

harness::Replay replay_run(worker::Worker& worker, const NetworkRun& run, const StepJobs& jobs,
                           const harness::Effort& effort) {
  std::vector<worker::Job> steps;
  steps.reserve(run.launches.size());
  for (const NetworkLaunch& launch : run.launches) steps.push_back(jobs.at(launch.case_id));
  return worker.replay(steps, {.packing = run.step == kTraining, .effort = effort});
}

NetworkReplay replay_winners(worker::Worker& worker, const Sweep& sweep, const NetworkRun& run,
                             const Winners& winners) {
  NetworkTotal total{run.network, run.cloud, run.step, run.dtype};
  for (const NetworkLaunch& launch : run.launches) {
    const Result& winner = *winners.at(launch.case_id);
    total.chosen.push_back(winner.id);
    total.layers_us += Weight{.packs = run.step == kTraining}.us(winner);
  }
  const harness::Replay replay = replay_run(worker, run, jobs_of(winners));
  if (replay.status != Status::passed) {
    return {total, text("{}: the replay of {} {} on {}: {}", name_of(replay.status), run.network, run.step,
                        run.cloud, replay.reason)};
  }
  for (size_t i = 0; i < run.launches.size(); ++i) {
    const double us = replay.new_maps_us.at(i);
    if (us > 0)
      total.map_us[map_name(*std::ranges::find(sweep.cases, run.launches[i].case_id, &Case::id))] += us;
    total.maps_us += us;
  }
  total.replayed_us = replay.time_us.median;
  total.disturbed = replay.disturbed;
  return {total};
}

std::vector<NetworkReplay> replay_networks(worker::Worker& worker, const Sweep& sweep,
                                           const std::vector<Result>& results) {
  Rivals passed;
  for (const Result& result : results) {
    // A peer's time includes Python, and so would the whole replay's.
    if (is_sound(result) && result.time_us && result.peer.empty()) passed[result.case_id].push_back(&result);
  }
  std::vector<NetworkReplay> replays;
  for (const NetworkRun& run : sweep.networks) {
    const Winners winners = cheapest_together(run, passed);
    if (!winners.empty()) replays.push_back(replay_winners(worker, sweep, run, winners));
  }
  return replays;
}

}  // namespace lb::tune
