#include "conform/prober.hpp"

#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::conform {

const Offer* Prober::ask(const Case& one, const std::string& variant) {
  const Case* kept = &cases_.try_emplace(one.id, one).first->second;
  const auto [entry, is_new] = offers_[one.id].try_emplace(variant, Offer{kept});
  if (is_new) open_.push_back(kept);
  return &entry->second;
}

void Prober::settle() {
  visit_cases(start_worker_, std::exchange(open_, {}), [this](worker::Worker& worker, const Case& one) {
    findings_->environment = worker.greeting().environment;
    for (auto& [variant, offer] : offers_.at(one.id)) {
      if (!std::exchange(offer.is_answered, true) && !findings_->standings[variant].is_given_up())
        hear(worker, variant, offer);
    }
  });
}

void Prober::hear(worker::Worker& worker, const std::string& variant, Offer& offer) {
  const worker::Job job{offer.one->id, variant};
  try {
    offer.configs = worker.configs(job);
  } catch (const InputError& error) {
    // Such as one row under a stride that steps over it.
    offer.reason = text("(not asked) {}", error.what());
    return;
  }
  if (!offer.configs.empty()) return;
  // Only a result tells a refusal from a lost worker.
  const Result result = worker.measure(job, harness::Effort::check_only());
  if (result.status == Status::unsupported) {
    offer.reason = result.reason.empty() ? "gives no reason" : result.reason;
    std::optional<Result>& first = findings_->standings[variant].first_refusal;
    if (!first) first = result;
    return;
  }
  if (result.status != Status::passed) return findings_->add_result(*offer.one, result, *progress_);
  Result fickle = result;
  fickle.status = Status::crashed;
  fickle.reason = "failed or declined when asked for its configurations, and then ran the case";
  findings_->add_result(*offer.one, fickle, *progress_);
}

}  // namespace lb::conform
