#include "gate/checker.hpp"

#include <algorithm>

#include "run/batches.hpp"
#include "tune/network_replay.hpp"

namespace lb::gate {
namespace {

bool offers(const Entry& entry, const std::string& config) {
  return std::ranges::count(entry.configs, config) > 0;
}

}  // namespace

void Checker::choose(const Sweep& sweep, const Checker* base) {
  is_new_ = base != nullptr;
  for (const run::Batch& batch : run::make_batches(sweep, worker_->greeting().jobs, {}, {})) {
    for (const worker::Job& listed : batch.jobs) {
      for (const worker::Job& job : worker::single_jobs(*worker_, listed)) {
        if (!places_.emplace(job.id(), entries_.size()).second) continue;
        progress_->working_on(job.id());
        Entry& entry = entries_.emplace_back(Entry{job.id(), job});
        if (job.configs == kBestConfig)
          choose_config(entry, base != nullptr ? base->find(entry.id) : nullptr);
      }
    }
  }
  if (!is_new_) rank_for_networks(sweep);
}

void Checker::rank_for_networks(const Sweep& sweep) {
  std::map<std::string, int> rivals;  // by the id of a network's case
  for (const NetworkRun& run : sweep.networks) {
    for (const NetworkLaunch& launch : run.launches) rivals[launch.case_id] = 0;
  }
  for (const Entry& entry : entries_) {
    if (rivals.contains(entry.job.case_id)) ++rivals[entry.job.case_id];
  }
  if (std::ranges::none_of(rivals, [](const auto& one) { return one.second > 1; })) return;
  harness::Effort effort = harness::Effort::brief();
  effort.costs = true;
  effort.floor = false;
  for (Entry& entry : entries_) {
    if (entry.result || !rivals.contains(entry.job.case_id)) continue;
    progress_->working_on(entry.id);
    Result ranking = launcher_->measure(*worker_, entry.job, effort);
    if (median_us(ranking) > 0) entry.ranking = std::move(ranking);
  }
}

void Checker::choose_config(Entry& entry, const Entry* base) {
  entry.configs = worker_->configs(entry.job);
  if (entry.configs.empty()) return;  // the check will say why
  const bool can_follow = base != nullptr && offers(entry, base->job.configs);
  const auto is_old = [&](const std::string& config) { return can_follow && offers(*base, config); };

  std::string fastest = entry.configs.front();
  if (entry.configs.size() > 1 && !std::ranges::all_of(entry.configs, is_old)) {
    const Result tried = launcher_->measure(*worker_, entry.job, harness::Effort::brief());
    if (tried.status != Status::passed) {
      entry.result = tried;
      return;
    }
    fastest = tried.config;
  }
  entry.job.configs = is_old(fastest) ? base->job.configs : fastest;
}

void Checker::check() {
  // One sample, so that the output is also judged after launches of the kind that the pairs will time, and so
  // that the result shows which costs it has.
  constexpr harness::Effort kEffort{.min_samples = 1, .max_seconds = 0, .floor = false, .retakes = false};
  for (Entry& entry : entries_) {
    progress_->working_on(entry.id);
    if (!entry.result && is_new_ && entry.configs.size() > 1) {
      const worker::Job every{entry.job.case_id, entry.job.variant, kBestConfig};
      Result found = launcher_->measure(*worker_, every, harness::Effort::check_only());
      if (found.status != Status::passed) entry.result = std::move(found);
    }
    if (!entry.result) entry.result = launcher_->measure(*worker_, entry.job, kEffort);
    entry.result->id = entry.id;
    if (entry.result->status == Status::passed) entry.job.configs = entry.result->config;
  }
  environment_ = worker_->greeting().environment;
  worker_.reset();
}

Cast Checker::cast(const NetworkRun& run, const Cast& base) const {
  const auto has_passed = [](const Entry* entry) {
    return entry != nullptr && median_us(entry->result.value()) > 0;
  };
  tune::Rivals rivals;
  std::map<const Result*, const Entry*> owners;
  for (const Entry& entry : entries_) {
    const auto lead = base.find(entry.job.case_id);
    const Entry* follower = lead != base.end() ? find(lead->second->id) : nullptr;
    if (!has_passed(&entry) || (has_passed(follower) && follower != &entry)) continue;
    const Result* timed = entry.ranking ? &*entry.ranking : &entry.result.value();
    rivals[entry.job.case_id].push_back(timed);
    owners[timed] = &entry;
  }
  Cast chosen;
  for (const auto& [case_id, winner] : tune::cheapest_together(run, rivals))
    chosen[case_id] = owners.at(winner);
  return chosen;
}

const Entry* Checker::find(const std::string& id) const {
  const auto place = places_.find(id);
  return place == places_.end() ? nullptr : &entries_[place->second];
}

}  // namespace lb::gate
