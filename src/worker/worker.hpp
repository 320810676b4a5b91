#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/installation.hpp"
#include "core/result.hpp"
#include "harness/effort.hpp"
#include "harness/replay.hpp"
#include "variants/extensions.hpp"
#include "worker/job.hpp"

namespace lb::worker {

// All that a worker needs to know.
struct Setup {
  std::string sweep;  // a path, or the name of a shipped sweep
  std::string data_dir;
  std::vector<std::string> scans;     // in place of the generated street scans
  std::vector<std::string> scans_as;  // how to read them, as key=value
  JobChoice selection;
  std::string device = "auto";  // or "cpu", "cuda:N"
  Extensions extensions;
  std::string tuning;
  std::optional<uint64_t> seed;  // both in place of the sweep's own
  std::optional<TimingMode> timing;
  bool ignore_unknown_variants = false;  // of those that the sweep names
  int host_threads = 0;                  // 0 for all
  std::optional<Environment> ceilings;   // as an earlier worker on this device measured them
};

// What a worker found when it started.
struct Greeting {
  Environment environment;   // gains the ceilings as results come to need them
  std::string sweep_digest;  // of the selected cases and their jobs
  int gpus = 0;
  std::string why_no_gpu;              // set if "auto" fell back to the CPU
  std::vector<Job> jobs;               // the selected ones, in the sweep's order
  std::vector<std::string> uncovered;  // ids of the selected cases that have no job
};

// Measures the cases of one sweep on one device. A job may name any case of the sweep, selected or not.
// Every call throws InputError for the user's mistakes, such as a cut-off cloud file.
class Worker {
 public:
  virtual ~Worker() = default;

  virtual const Greeting& greeting() const = 0;

  // The job's variant's configurations for its case, the best guess first; none if it cannot run the case.
  virtual std::vector<std::string> configs(const Job& job) = 0;
  // The job's `configs` is "best" or one name.
  virtual Result measure(const Job& job, const harness::Effort& effort) = 0;
  // Each step names its configuration.
  virtual harness::Replay replay(const std::vector<Job>& steps, const harness::ReplayOptions& options) = 0;
  // Writes the smallest failing part of the result's case that it finds in about `seconds` as a case folder.
  virtual void save_failure(const Result& failed, const std::string& folder, double seconds) = 0;
};

// The setup's sweep, with its seed and timing mode. Variant names are checked if any are given.
Sweep load_setup_sweep(const Setup& setup, std::vector<std::string> known_variants = {});

// A worker in a process of its own, `binary worker`, which ends with this object or with this process.
// A crash, or a step of a variant that takes over `timeout_seconds`, comes back as that call's status, and
// the next call starts a fresh process. Never touches CUDA.
std::unique_ptr<Worker> start_worker(const std::string& binary, const Setup& setup,
                                     double timeout_seconds = 60);

// The jobs of one configuration each that `job` stands for; itself unless it has_many_configs().
// A variant that cannot run the case gives one job, whose result says why.
std::vector<Job> single_jobs(Worker& worker, const Job& job);

}  // namespace lb::worker
