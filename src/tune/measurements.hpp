#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "run/journal.hpp"
#include "worker/worker.hpp"

namespace lb::tune {

// screen: a millisecond, unchecked. refine: a settled median, unchecked. confirm: checked, and timed afresh.
enum class Stage { screen, refine, confirm };
LB_ENUM_NAMES(Stage, "screen", "refine", "confirm")

// Takes each measurement once and journals it, so that a search is repeated, or resumed, by running it again.
// Its results stay where they are for as long as it lives.
class Measurements {
 public:
  // `journal` may be null. `on_failure` hears of each wrong, crashed or hung candidate, the journal's too.
  Measurements(worker::Worker& worker, harness::Effort effort, run::Journal* journal,
               std::function<void(const Result&)> on_failure = {});

  worker::Worker& worker() { return *worker_; }
  // Null if it has not been taken.
  const Result* find(const worker::Job& job, Stage stage) const;
  const Result& take(const worker::Job& job, Stage stage);
  bool has_any(const std::string& case_id) const { return cases_.contains(case_id); }

  // Whether the candidate did not pass at some stage, or its variant has failed on this case too often.
  bool is_out(const worker::Job& job) const;
  size_t count() const { return results_.size(); }
  int failures() const { return failures_; }
  int disturbed() const { return disturbed_; }

 private:
  const Result& remember(const std::string& key, Result result);

  worker::Worker* worker_;
  harness::Effort effort_;
  run::Journal* journal_;
  std::function<void(const Result&)> on_failure_;
  std::map<std::string, Result> results_;
  std::set<std::string> cases_;
  std::map<std::pair<std::string, std::string>, int> strikes_;  // by case and variant
  int failures_ = 0, disturbed_ = 0;
};

}  // namespace lb::tune
