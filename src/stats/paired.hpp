#pragma once

#include <array>
#include <vector>

#include "stats/comparison.hpp"

// The sequential test on times from pairs of processes.
namespace lb::stats {

// The numbers of pairs at which cases are judged.
inline constexpr std::array<size_t, 4> kLooks{5, 10, 20, 30};

class PairedTest {
 public:
  // The cases that are `inconclusive` are the ones to time.
  explicit PairedTest(Comparison untimed);

  // The indices of the cases that need pairs up to the next look; none when the test is over.
  std::vector<size_t> undecided() const;
  void add_pair(size_t index, double base_us, double new_us);
  // Ends a case's measurement, and forgets its times.
  void drop(size_t index, Verdict verdict, const std::string& note);

  // Each case as of the first look that decided it, or of the latest.
  Comparison comparison() const;

 private:
  bool wants_pairs(size_t index, const Comparison& so_far) const;

  Comparison untimed_;
  std::vector<PairedTimes> times_;
  std::vector<bool> dropped_;
  size_t timed_cases_;
};

}  // namespace lb::stats
