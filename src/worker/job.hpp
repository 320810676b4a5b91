#pragma once

#include <string>
#include <vector>

#include "sweep/sweep.hpp"

namespace lb::worker {

// One variant on one case.
struct Job {
  std::string case_id;
  std::string variant;
  std::string configs = kBestConfig;  // or one name; in a sweep's list of jobs also "all" or a glob

  // The id of its result.
  std::string id() const { return case_id + "/" + variant + (configs == kBestConfig ? "" : "/" + configs); }
  // Whether Worker::configs must turn it into one job per configuration.
  bool has_many_configs() const {
    return configs == kAllConfigs || configs.find_first_of("*?[") != std::string::npos;
  }
  bool operator==(const Job&) const = default;
};

// The command line's say in which jobs a sweep has.
struct JobChoice {
  std::vector<std::string> filters;  // globs on case ids or result ids; any one may match
  std::string variants;              // in place of each case's own, unless empty
  std::string configs;               // likewise
};

}  // namespace lb::worker
