#include "tune/measurements.hpp"

#include <algorithm>

namespace lb::tune {
namespace {

// Each failure may cost a new worker process or a time-out, and a variant may have a hundred configurations.
constexpr int kMostStrikes = 4;

std::string key_of(const worker::Job& job, Stage stage) { return name_of(stage) + " " + job.id(); }

}  // namespace

Measurements::Measurements(worker::Worker& worker, harness::Effort effort, run::Journal* journal,
                           std::function<void(const Result&)> on_failure)
    : worker_(&worker), effort_(effort), journal_(journal), on_failure_(std::move(on_failure)) {
  if (journal == nullptr) return;
  for (const Result& result : journal->earlier_results()) remember(result.id, result);
}

const Result* Measurements::find(const worker::Job& job, Stage stage) const {
  const auto found = results_.find(key_of(job, stage));
  return found == results_.end() ? nullptr : &found->second;
}

const Result& Measurements::take(const worker::Job& job, Stage stage) {
  if (const Result* known = find(job, stage)) return *known;
  harness::Effort effort = stage == Stage::screen ? harness::Effort::brief() : effort_;
  effort.check = stage == Stage::confirm;
  effort.costs = true;
  effort.floor = false;
  Result result = worker_->measure(job, effort);
  const std::string key = result.id = key_of(job, stage);
  if (journal_ != nullptr) journal_->add(result);
  return remember(key, std::move(result));
}

const Result& Measurements::remember(const std::string& key, Result result) {
  result.id = key.substr(key.find(' ') + 1);
  cases_.insert(result.case_id);
  disturbed_ += result.disturbed ? 1 : 0;
  if (is_fault(result.status)) {
    ++failures_;
    ++strikes_[{result.case_id, result.variant}];
    if (on_failure_) on_failure_(result);
  }
  return results_[key] = std::move(result);
}

bool Measurements::is_out(const worker::Job& job) const {
  const auto strikes = strikes_.find({job.case_id, job.variant});
  if (strikes != strikes_.end() && strikes->second >= kMostStrikes) return true;
  return std::ranges::any_of(std::array{Stage::screen, Stage::refine, Stage::confirm}, [&](Stage stage) {
    const Result* result = find(job, stage);
    return result != nullptr && result->status != Status::passed;
  });
}

}  // namespace lb::tune
