#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "runner/effort.hpp"
#include "runner/job.hpp"
#include "runner/replay.hpp"

namespace lb::runner {

// All that a worker needs to know.
struct Setup {
  std::string sweep;  // a path, or the name of a shipped sweep
  std::string data_dir;
  Selection selection;
  std::string device = "auto";  // or "cpu", "cuda:N"
  std::vector<std::string> plugins;
  std::string tuning;
  uint64_t seed = 0;
  TimingMode timing = TimingMode::warm;
  int host_threads = 0;  // 0 for all
};

// What a worker found when it started.
struct Greeting {
  Environment environment;  // without the ceilings
  int gpus = 0;
  std::string why_no_gpu;              // set if "auto" fell back to the CPU
  std::vector<Job> jobs;               // the selected ones, in the sweep's order
  std::vector<std::string> uncovered;  // ids of the selected cases that have no job
};

// What a worker has learnt beside its results; it grows as they come.
struct Findings {
  double copy_bytes_per_s = 0;
  std::map<std::string, double> matrix_flop_per_s;
  std::map<std::string, CloudSummary> clouds;
};

// Measures the cases of one sweep on one device. A job may name any case of the sweep, selected or not.
// Every call throws InputError for the user's mistakes, such as a cut-off cloud file.
class Worker {
 public:
  virtual ~Worker() = default;

  virtual const Greeting& greeting() const = 0;
  virtual const Findings& findings() const = 0;

  // The job's variant's configurations for its case, the best guess first; none if it cannot run the case.
  virtual std::vector<std::string> configs(const Job& job) = 0;
  // The job's `configs` is "best" or one name.
  virtual Result measure(const Job& job, const Effort& effort) = 0;
  // Each step names its configuration.
  virtual Replay replay(const std::vector<Job>& steps, const ReplayOptions& options) = 0;
  // Writes the smallest failing part of the result's case that it finds in about `seconds` as a case folder.
  virtual void save_failure(const Result& failed, const std::string& folder, double seconds) = 0;
};

// The path of the running program.
std::string own_binary();

// A worker in a process of its own, `binary worker`, which ends with this object or with this process.
// A crash, or a step of a variant that takes over `timeout_seconds`, comes back as that call's status, and
// the next call starts a fresh process. Never touches CUDA.
std::unique_ptr<Worker> start_worker(const std::string& binary, const Setup& setup,
                                     double timeout_seconds = 60);

// The jobs of one configuration each that `job` stands for; itself unless it has_many_configs().
// A variant that cannot run the case gives one job, whose result says why.
std::vector<Job> single_jobs(Worker& worker, const Job& job);

}  // namespace lb::runner
