#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "run/batches.hpp"
#include "run/journal.hpp"
#include "worker/worker.hpp"

namespace lb::run {

struct RunOptions {
  worker::Setup setup;
  std::vector<std::string> devices{"auto"};  // as split_device_list gives them; each gets a worker
  std::function<std::unique_ptr<worker::Worker>(const worker::Setup&)> start_worker;
  harness::Effort effort;
  std::optional<Shard> shard;
  std::filesystem::path journal;  // empty for none
  bool resume = false;
  std::map<std::string, std::string> labels;
};

// Hears how a run goes, from any thread.
class RunObserver {
 public:
  virtual ~RunObserver() = default;
  // Before any file is touched. It may throw.
  virtual void greeted(const worker::Greeting& /*greeting*/) {}
  virtual void note(const std::string& /*message*/) {}
  virtual void starting(size_t /*jobs*/, size_t /*done_before*/) {}
  virtual void working_on(const worker::Job& /*job*/) {}
  virtual void measured(const Result& /*result*/) {}
  virtual void job_done() {}
};

// Hands a sweep's jobs to the workers and journals their results. It never touches CUDA.
class Supervisor {
 public:
  // Starts the workers, reads every cloud, poses every case and opens the journal, so that mistakes show
  // before any work.
  Supervisor(RunOptions options, RunObserver& observer);

  // The results are in the sweep's order, and every selected case has at least one.
  ResultFile run();
  // Once the results are safe elsewhere.
  void remove_journal();

  const Sweep& sweep() const { return sweep_; }
  const std::vector<Batch>& batches() const { return batches_; }
  worker::Worker& worker() { return *workers_.front(); }

 private:
  void start_workers();
  void open_journal(const std::string& input_digest);
  void work(worker::Worker& worker);
  void run_job(worker::Worker& worker, const worker::Job& job);
  void list_results();

  RunOptions options_;
  RunObserver* observer_;
  Sweep sweep_;
  std::vector<std::unique_ptr<worker::Worker>> workers_;
  std::vector<Batch> batches_;
  std::atomic<size_t> next_batch_ = 0;
  std::atomic<bool> abandoned_ = false;

  std::mutex mutex_;  // guards all below
  std::optional<Journal> journal_;
  ResultFile file_;
  std::map<std::string, Result> results_;                       // by id
  std::map<std::string, std::vector<std::string>> result_ids_;  // by the id of their job
};

}  // namespace lb::run
