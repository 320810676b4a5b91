#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "report/progress.hpp"
#include "sweep/sweep.hpp"

namespace lb::conform {

// How one variant fared.
struct Standing {
  std::set<std::string> cases, configs;  // that were checked
  int passed = 0, weakly = 0, failed = 0;
  bool has_hung = false;
  std::map<std::string, std::vector<std::string>> declined;  // by the variant's reason: what, each once
  std::optional<Result> first_refusal;

  bool conforms() const { return passed > 0 && failed == 0; }
  // Each failure costs a fresh worker, and each hang the whole time-out.
  bool is_given_up() const;
};

// What was found on one device.
struct Findings {
  Environment environment;
  std::map<std::string, Standing> standings;  // by variant
  std::vector<Result> results;
  std::map<std::string, Case> failed_cases;  // by id

  // Anything but a pass is a failure, since the variant had accepted the case.
  void add_result(const Case& one, const Result& result, report::Progress& progress);
  void add_declined(const std::string& variant, const std::string& reason, const std::string& what);
  bool conforms() const;
};

// A line for each variant, and what each declined.
std::string findings_text(const Findings& findings);

}  // namespace lb::conform
