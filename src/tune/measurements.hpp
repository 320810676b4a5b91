#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "runner/journal.hpp"
#include "runner/worker.hpp"

namespace lb::tune {

// screen: a millisecond, unchecked. refine: a settled median, unchecked. confirm: checked, and timed afresh.
enum class Stage { screen, refine, confirm };
LB_ENUM_NAMES(Stage, "screen", "refine", "confirm")

// Takes each measurement once and journals it, so that a search is repeated, or resumed, by running it again.
// Its results stay where they are for as long as it lives.
class Measurements {
 public:
  // `journal` may be null. `on_failure` hears of each wrong, crashed or hung candidate, the journal's too.
  Measurements(runner::Worker& worker, runner::Effort effort, runner::Journal* journal,
               std::function<void(const Result&)> on_failure = {});

  runner::Worker& worker() { return *worker_; }
  // Null if it has not been taken.
  const Result* find(const runner::Job& job, Stage stage) const;
  const Result& take(const runner::Job& job, Stage stage);
  bool has_any(const std::string& case_id) const { return cases_.contains(case_id); }

  // Whether the candidate did not pass at some stage, or its variant has failed on this case too often.
  bool is_out(const runner::Job& job) const;
  size_t count() const { return results_.size(); }
  int failures() const { return failures_; }

 private:
  const Result& remember(const std::string& key, Result result);

  runner::Worker* worker_;
  runner::Effort effort_;
  runner::Journal* journal_;
  std::function<void(const Result&)> on_failure_;
  std::map<std::string, Result> results_;
  std::set<std::string> cases_;
  std::map<std::pair<std::string, std::string>, int> strikes_;  // by case and variant
  int failures_ = 0;
};

}  // namespace lb::tune
