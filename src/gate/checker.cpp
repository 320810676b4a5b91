#include "gate/checker.hpp"

#include <algorithm>

#include "run/batches.hpp"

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
  // One sample, so that the output is also judged after launches of the kind that the pairs will time.
  constexpr harness::Effort kEffort{.costs = false, .min_samples = 1, .max_seconds = 0};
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
  worker_.reset();
}

const Entry* Checker::find(const std::string& id) const {
  const auto place = places_.find(id);
  return place == places_.end() ? nullptr : &entries_[place->second];
}

}  // namespace lb::gate
