#include "tune/search.hpp"

#include <algorithm>

namespace lb::tune {
namespace {

using worker::Job;

// A variant lists its best guesses first. If these are this far behind, its other configurations are skipped.
constexpr size_t kProbes = 2;
constexpr double kHopelessRatio = 3;
// Brief times are off by a few percent, so whoever is within this margin is timed again.
constexpr double kFinalMargin = 0.08;
constexpr size_t kMostFinalists = 6;
// Closer than this, the earlier candidate wins, so that noise does not decide.
constexpr double kTie = 0.02;
// Of a group's time. The rest is for the checks, which compute the reference.
constexpr double kScreenShare = 0.4, kRefineShare = 0.55;

Job job_of(const Result& result) { return {result.case_id, result.variant, result.config}; }

// As if no other layer helped to pay for its maps.
double solo_us(const Weight& weight, const Result& result) {
  double us = weight.us(result);
  for (const auto& [id, product_us] : result.shared_products_us) us += product_us;
  return us;
}

}  // namespace

struct Search::Field {
  const Subject* subject;
  std::vector<std::vector<Job>> variants;  // each one's candidates
  Contest contest;                         // those still in the running
  Finding finding;

  static Menu menu(const std::vector<Field*>& fields) {
    std::vector<Contest> contests;
    contests.reserve(fields.size());
    for (const Field* field : fields) contests.push_back(field->contest);
    return menu_of(contests);
  }
};

Search::Search(Measurements& measurements, Limits limits, std::function<double()> clock, double deadline,
               std::function<void(const std::string&)> on_step)
    : measurements_(&measurements),
      limits_(limits),
      clock_(std::move(clock)),
      deadline_(deadline),
      on_step_(std::move(on_step)) {}

std::vector<Finding> Search::tune(const std::vector<Subject>& group, double share) {
  const double start = clock_();
  const auto time_at = [&](double fraction) { return start + fraction * (deadline_ - start); };
  std::vector<Field> fields;
  fields.reserve(group.size());
  for (const Subject& subject : group) fields.push_back({&subject});
  // A wrong candidate may have been fast enough to get good ones dropped, so a failed check starts over.
  for (is_repeat_ = false;; is_repeat_ = true) {
    std::vector<Field*> contested;
    has_new_contest_ = false;
    for (size_t i = 0; i < fields.size(); ++i) {
      const double now = clock_();
      const double slice = (time_at(share * kScreenShare) - now) / static_cast<double>(fields.size() - i);
      fields[i].finding = {};
      screen(fields[i], time_at(kRefineShare), now + slice);
      step(fields[i]);
      if (!fields[i].contest.results.empty()) contested.push_back(&fields[i]);
    }
    refine(contested, time_at(share * kRefineShare));
    if (confirm(contested)) break;
  }
  std::vector<Finding> findings;
  findings.reserve(fields.size());
  for (const Field& field : fields) findings.push_back(field.finding);
  return findings;
}

// Null if there is no time for it, or if the candidate is out or past the limits.
const Result* Search::measure(Field& field, const Job& job, Stage stage, double deadline) {
  if (measurements_->is_out(job)) return nullptr;
  if (measurements_->find(job, stage) == nullptr && clock_() >= deadline) {
    field.finding.cut_short = true;
    return nullptr;
  }
  const Result& result = measurements_->take(job, stage);
  return is_eligible(&result) ? &result : nullptr;
}

bool Search::is_eligible(const Result* result) const {
  return result != nullptr && result->status == Status::passed && limits_.admit(*result) &&
         !measurements_->is_out(job_of(*result));
}

void Search::list_candidates(Field& field) {
  for (Job job : field.subject->jobs) {
    if (job.configs == kBestConfig) job.configs = kAllConfigs;
    field.variants.push_back(worker::single_jobs(measurements_->worker(), job));
  }
}

void Search::screen(Field& field, double start_by, double deadline) {
  const Weight& weight = field.subject->weight;
  field.contest = {weight};
  const bool is_owed = !has_new_winner_ && !has_new_contest_;
  if (!is_owed && clock_() >= start_by && !measurements_->has_any(field.subject->case_id)) {
    field.finding.cut_short = true;
    return;
  }
  if (field.variants.empty()) list_candidates(field);

  double leader_us = kNoDeadline;
  std::vector<double> promise_us(field.variants.size(), kNoDeadline);
  const auto enter = [&](size_t variant, size_t first, size_t end, double by) {
    const std::vector<Job>& candidates = field.variants[variant];
    for (size_t i = first; i < std::min(end, candidates.size()); ++i) {
      if (const Result* result = measure(field, candidates[i], Stage::screen, by)) {
        leader_us = std::min(leader_us, solo_us(weight, *result));
      }
      const Result* timed = measurements_->find(candidates[i], Stage::screen);
      if (timed != nullptr && timed->time_us)
        promise_us[variant] = std::min(promise_us[variant], weight.us(*timed));
    }
  };
  // Every variant gets a try, or a short budget would favour whichever is listed first.
  std::vector<size_t> order(field.variants.size());
  for (size_t variant = 0; variant < order.size(); ++variant) {
    order[variant] = variant;
    enter(variant, 0, 1, is_owed ? kNoDeadline : deadline_);
  }
  for (const size_t variant : order) enter(variant, 1, kProbes, deadline);
  std::ranges::stable_sort(order, {}, [&](size_t variant) { return promise_us[variant]; });
  for (const size_t variant : order) {
    const bool is_hopeless =
        promise_us[variant] != kNoDeadline && promise_us[variant] > kHopelessRatio * leader_us;
    if (!is_hopeless) enter(variant, kProbes, field.variants[variant].size(), deadline);
  }

  for (const std::vector<Job>& candidates : field.variants) {
    for (const Job& job : candidates) {
      const Result* result = measurements_->find(job, Stage::screen);
      if (is_eligible(result)) field.contest.results.push_back(result);
    }
  }
  if (field.contest.results.empty()) return;
  field.finding.fastest =
      std::ranges::min(field.contest.results, {}, [&](const Result* result) { return weight.us(*result); });
  has_new_contest_ |= earlier_winner(field) == nullptr;
}

void Search::refine(std::vector<Field*>& fields, double deadline) {
  const Menu menu = Field::menu(fields);
  const auto finalists = close_rivals(menu, stable_choice(menu, kTie), kFinalMargin, kMostFinalists);
  for (size_t i = 0; i < fields.size(); ++i) {
    Field& field = *fields[i];
    std::vector<const Result*> brief, refined;
    for (const size_t option : finalists[i]) brief.push_back(field.contest.results[option]);
    for (const Result* finalist : brief) {
      if (brief.size() == 1) break;
      if (const Result* result = measure(field, job_of(*finalist), Stage::refine, deadline))
        refined.push_back(result);
    }
    // Brief and settled times are not compared with each other: a long run heats the device.
    field.contest.results = refined.size() == brief.size() ? refined : brief;
    step(field);
  }
}

// Says whether every chosen candidate that it came to has passed.
bool Search::confirm(std::vector<Field*>& fields) {
  const Choice choice = stable_choice(Field::menu(fields), kTie);
  bool all_passed = true;
  for (size_t i = 0; i < fields.size(); ++i) {
    Field& field = *fields[i];
    const Job job = job_of(*field.contest.results[choice[i]]);
    const Result* earlier = earlier_winner(field);
    const bool is_owed = !has_new_winner_ && earlier == nullptr;
    const Result* checked = measure(field, job, Stage::confirm, is_owed ? kNoDeadline : deadline_);
    has_new_winner_ |= is_owed && checked != nullptr;
    all_passed &= !measurements_->is_out(job);
    field.finding.winner = checked != nullptr ? checked : earlier;
    step(field);
  }
  return all_passed;
}

// One that passed before a deadline stopped the check of a better one.
const Result* Search::earlier_winner(const Field& field) const {
  for (const std::vector<Job>& candidates : field.variants) {
    for (const Job& job : candidates) {
      const Result* result = measurements_->find(job, Stage::confirm);
      if (is_eligible(result)) return result;
    }
  }
  return nullptr;
}

void Search::step(const Field& field) const {
  if (!is_repeat_) on_step_(field.subject->case_id);
}

}  // namespace lb::tune
