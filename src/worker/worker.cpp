#include "worker/worker.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::worker {

Sweep load_setup_sweep(const Setup& setup, std::vector<std::string> known_variants) {
  std::error_code ignored;
  if (std::filesystem::is_other(setup.sweep, ignored)) {
    throw InputError(text("{}: a sweep must be a regular file, since every worker reads it", setup.sweep));
  }
  SweepOptions options;
  if (!setup.data_dir.empty()) options.data_dir = setup.data_dir;
  if (setup.selection.variants.empty() && !setup.ignore_unknown_variants)
    options.known_variants = std::move(known_variants);
  options.scans = setup.scans;
  options.scans_as = parse_reading(setup.scans_as);
  Sweep sweep = load_sweep(setup.sweep, options);
  sweep.seed = setup.seed.value_or(sweep.seed);
  sweep.timing = setup.timing.value_or(sweep.timing);
  return sweep;
}

std::vector<Job> single_jobs(Worker& worker, const Job& job) {
  if (!job.has_many_configs()) return {job};
  const std::vector<std::string> configs = worker.configs(job);
  if (configs.empty()) return {{job.case_id, job.variant}};
  std::vector<Job> jobs;
  for (const std::string& config : configs) {
    if (job.configs == kAllConfigs || glob_matches(job.configs, config)) {
      jobs.push_back({job.case_id, job.variant, config});
    }
  }
  if (jobs.empty()) jobs.push_back(job);
  return jobs;
}

}  // namespace lb::worker
