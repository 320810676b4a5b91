#include "tune/tuner.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "tune/network_replay.hpp"

namespace lb::tune {
namespace {

using worker::Job;
using Subjects = std::map<std::string, Subject>;  // by case id

TuningKey key_of(const Result& result) { return tune::key_of(result.layer, result.rows_out, result.edges); }

// Takes the run's cases out of `waiting`.
std::vector<Subject> network_group(const NetworkRun& run, Subjects& waiting) {
  std::map<std::string, int> launches;
  for (const NetworkLaunch& launch : run.launches) ++launches[launch.case_id];
  std::vector<Subject> group;
  for (const NetworkLaunch& launch : run.launches) {
    if (auto taken = waiting.extract(launch.case_id)) {
      group.push_back(std::move(taken.mapped()));
      group.back().weight = {launches.at(launch.case_id), run.step == kTraining};
    }
  }
  return group;
}

// The same run's training step if any of its backward cases is waiting, or else the run itself.
const NetworkRun& step_to_tune(const Sweep& sweep, const NetworkRun& run, const Subjects& waiting) {
  const auto is_backward = [&](const NetworkLaunch& launch) {
    return waiting.contains(launch.case_id) &&
           std::ranges::find(sweep.cases, launch.case_id, &Case::id)->layer.is_backward();
  };
  const NetworkRun* chosen = &run;
  for (const NetworkRun& other : sweep.networks) {
    if (other.network != run.network || other.cloud != run.cloud || other.dtype != run.dtype) continue;
    if (std::ranges::any_of(other.launches, is_backward)) return other;
    if (other.step == kInference) chosen = &other;
  }
  return *chosen;
}

std::string why_no_winner(const Subject& subject) {
  if (subject.jobs.empty()) return "no variant but auto is selected for it (see --variants)";
  return "no candidate ran, passed its check and kept to the limits";
}

// What `auto` would run with this table, or with none. Empty if there is a case that it cannot run.
StepJobs auto_jobs(worker::Worker& worker, const Winners& cases, const Table& table) {
  StepJobs jobs;
  for (const auto& [case_id, result] : cases) {
    const auto can_run = [&, &id = case_id](const TableEntry& entry) {
      return std::ranges::count(worker.configs({id, entry.variant}), entry.config) > 0;
    };
    if (const TableEntry* entry = nearest_entry(table.entries, key_of(*result), can_run)) {
      jobs[case_id] = {case_id, entry->variant, entry->config};
      continue;
    }
    const std::vector<std::string> configs = worker.configs({case_id, kAutoName});
    if (configs.empty()) return {};
    jobs[case_id] = {case_id, kAutoName, configs.front()};
  }
  return jobs;
}

class Tuner {
 public:
  Tuner(const Sweep& sweep, Measurements& measurements, const TuneOptions& options)
      : sweep_(&sweep),
        measurements_(&measurements),
        worker_(&measurements.worker()),
        options_(&options),
        search_(measurements, options.limits, options.clock, options.budget_seconds,
                [this](const std::string& case_id) {
                  if (is_first_round_ && options_->on_step) options_->on_step(case_id);
                }) {}

  // A round gives each case a slice of the time, which some do not need. Another round hands that out again.
  Tuned run() {
    constexpr double kWorthARound = 0.25;
    const std::vector<std::vector<Subject>> groups = tuning_groups(*sweep_, worker_->greeting());
    for (;; is_first_round_ = false) {
      const size_t taken = measurements_->count();
      tune_groups(groups);
      const bool has_time_left = options_->clock() < (1 - kWorthARound) * options_->budget_seconds;
      if (!tuned_.cut_short || !has_time_left || measurements_->count() == taken) break;
    }
    tuned_.table.environment = worker_->greeting().environment;
    return tuned_;
  }

 private:
  void tune_groups(const std::vector<std::vector<Subject>>& groups) {
    tuned_ = {};
    for (const std::vector<Subject>& group : groups) tuned_.cases += group.size();
    size_t left = tuned_.cases;
    for (const std::vector<Subject>& group : groups) {
      tune_group(group, static_cast<double>(group.size()) / static_cast<double>(left));
      left -= group.size();
    }
  }

  void tune_group(const std::vector<Subject>& group, double share) {
    const std::vector<Finding> findings = search_.tune(group, share);
    Winners winners, fastest;
    for (size_t i = 0; i < group.size(); ++i) {
      const std::string& case_id = group[i].case_id;
      tuned_.cut_short |= findings[i].cut_short;
      if (const Result* winner = findings[i].winner) {
        winners[case_id] = winner;
        tuned_.winners.push_back(*winner);
        fastest[case_id] = findings[i].fastest;
        tuned_.table.entries.push_back({key_of(*winner), winner->variant, winner->config, case_id,
                                        Weight{}.us(*winner), findings[i].cut_short});
      } else if (findings[i].cut_short) {
        ++tuned_.unreached;
      } else {
        tuned_.problems.push_back(text("No winner for {}: {}", case_id, why_no_winner(group[i])));
      }
    }
    for (const NetworkRun& run : sweep_->networks) {
      const auto has_winner = [&](const NetworkLaunch& launch) { return winners.contains(launch.case_id); };
      if (std::ranges::all_of(run.launches, has_winner) && has_time()) replay(run, winners, fastest);
    }
  }

  bool has_time() {
    const bool in_time = options_->clock() < options_->budget_seconds;
    tuned_.cut_short |= !in_time;
    return in_time;
  }

  void replay(const NetworkRun& run, const Winners& winners, const Winners& fastest) {
    const NetworkReplay own = replay_winners(*worker_, *sweep_, run, winners);
    if (!own.failure.empty()) {
      tuned_.problems.push_back(own.failure);
      return;
    }
    TunedNetwork& network = tuned_.table.networks.emplace_back(TunedNetwork{own.total});
    const auto compare = [&](const char* name, const StepJobs& jobs) {
      if (jobs.empty() || !has_time()) return;
      const harness::Replay rival = replay_run(*worker_, run, jobs);
      if (rival.status == Status::passed) network.rivals_us[name] = rival.time_us.median;
    };
    if (options_->earlier) compare(kEarlierName, auto_jobs(*worker_, winners, *options_->earlier));
    compare(kAutoName, auto_jobs(*worker_, winners, {}));
    compare(kPerLayerName, jobs_of(fastest));
  }

  const Sweep* sweep_;
  Measurements* measurements_;
  worker::Worker* worker_;
  const TuneOptions* options_;
  Search search_;
  Tuned tuned_;
  bool is_first_round_ = true;
};

}  // namespace

std::vector<std::vector<Subject>> tuning_groups(const Sweep& sweep, const worker::Greeting& greeting) {
  Subjects waiting;
  for (const std::string& case_id : greeting.uncovered) waiting[case_id].case_id = case_id;
  for (const Job& job : greeting.jobs) {
    Subject& subject = waiting[job.case_id];
    subject.case_id = job.case_id;
    if (job.variant != kAutoName) subject.jobs.push_back(job);
  }
  std::vector<std::vector<Subject>> groups;
  for (const Case& one : sweep.cases) {
    if (one.network.empty() && waiting.contains(one.id)) groups.push_back({waiting.at(one.id)});
  }
  for (const NetworkRun& run : sweep.networks) {
    std::vector<Subject> group = network_group(step_to_tune(sweep, run, waiting), waiting);
    if (!group.empty()) groups.push_back(std::move(group));
  }
  return groups;
}

Tuned tune_sweep(const Sweep& sweep, Measurements& measurements, const TuneOptions& options) {
  return Tuner(sweep, measurements, options).run();
}

}  // namespace lb::tune
