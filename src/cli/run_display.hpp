#pragma once

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "report/progress.hpp"
#include "run/supervisor.hpp"

namespace lb::cli {

// Shows a run as it goes: the bar, each note once, and each failure with its reproducer.
class RunDisplay : public run::RunObserver {
 public:
  RunDisplay(report::Progress& progress, worker::Setup setup, double timeout_seconds)
      : progress_(&progress), setup_(std::move(setup)), timeout_seconds_(timeout_seconds) {}

  void greeted(const worker::Greeting& greeting) override;
  void note(const std::string& message) override;
  void starting(size_t jobs, size_t done_before) override { progress_->start(jobs, done_before); }
  void working_on(const worker::Job& job) override { progress_->working_on(job.id()); }
  void job_done() override { progress_->advance(); }
  void measured(const Result& result) override;

  // What has been measured so far, case by case.
  std::vector<Result> finished() const;

 private:
  report::Progress* progress_;
  worker::Setup setup_;
  double timeout_seconds_;

  mutable std::mutex mutex_;  // guards all below
  std::set<std::string> notes_;
  std::vector<Result> finished_;
};

}  // namespace lb::cli
