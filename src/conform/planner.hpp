#pragma once

#include <string>
#include <vector>

#include "conform/prober.hpp"
#include "conform/subjects.hpp"

namespace lb::conform {

// A case that a variant has accepted, to be checked in each of these configurations.
struct Check {
  const Case* one;  // kept by the prober
  std::string variant;
  std::vector<std::string> configs;
  int launches;
};

// Finds shapes that each variant accepts, and lays every edge over them. What is declined at all of them goes
// to the findings.
std::vector<Check> plan_checks(const std::vector<Subject>& subjects, Prober& prober, Findings& findings);

}  // namespace lb::conform
