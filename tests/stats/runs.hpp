#pragma once

#include "core/text.hpp"
#include "stats/compare.hpp"

namespace lb::stats {

inline Result timed(const std::string& case_id, double us) {
  return {.id = case_id + "/direct",
          .case_id = case_id,
          .variant = "direct",
          .status = Status::passed,
          .input_digest = "abc",
          .time_us = Timing{.median = us}};
}

// Cases c0, c1 and so on.
inline ResultFile run_of(const std::vector<double>& times_us) {
  ResultFile file{.environment = {.device = {.name = "Test GPU"}, .commit = "1234"}, .sweep_digest = "sweep"};
  for (const double us : times_us) file.results.push_back(timed(text("c{}", file.results.size()), us));
  return file;
}

// Three equal runs a side, so that every time is certain.
inline Comparison compare_exactly(const ResultFile& base, const ResultFile& candidate,
                                  std::vector<Waiver> waivers = {}) {
  return compare_runs({base, base, base}, {candidate, candidate, candidate},
                      {.waivers = std::move(waivers), .today = "2030-06-15"});
}

}  // namespace lb::stats
