#include "cli/run_display.hpp"

#include <algorithm>

#include "cli/run_failures.hpp"
#include "core/text.hpp"
#include "tune/table.hpp"

namespace lb::cli {

void RunDisplay::greeted(const worker::Greeting& greeting) {
  if (setup_.tuning.empty()) return;
  tune::read_table_for(setup_.tuning, greeting.environment,
                       [this](const std::string& message) { note(message); });
}

void RunDisplay::note(const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (notes_.insert(message).second) progress_->say(message);
}

void RunDisplay::measured(const Result& result) {
  const std::lock_guard lock(mutex_);
  finished_.push_back(result);
  if (!is_fault(result.status)) return;
  progress_->say(text("{}: {}{}: {}", name_of(result.status), result.id,
                      result.config.empty() ? "" : text(" (configuration {})", result.config),
                      result.reason));
  say_reproducer(setup_, result, timeout_seconds_, *progress_);
}

std::vector<Result> RunDisplay::finished() const {
  const std::lock_guard lock(mutex_);
  std::vector<Result> results = finished_;
  std::ranges::stable_sort(results, {}, &Result::case_id);
  return results;
}

}  // namespace lb::cli
