#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/costs.hpp"
#include "core/error.hpp"
#include "core/result.hpp"

namespace lb::stats {

// From the worst to the best. `failed` is a wrong result, a crash or a time-out; `missing` ran only in the
// base; `unmatched` has no good result in the base to be measured against.
enum class Verdict { failed, missing, regressed, inconclusive, improved, unmatched, passed };
LB_ENUM_NAMES(Verdict, "failed", "missing", "regressed", "inconclusive", "improved", "unmatched", "passed")

// Excuses the regressed, inconclusive or missing cases that match; never a failed one.
struct Waiver {
  std::string pattern;  // a glob on the ids of lines or cases
  std::string reason;
  std::string expires;          // YYYY-MM-DD, the last day on which it holds
  std::optional<double> up_to;  // the largest slowdown that it excuses, as a fraction
};

struct Criteria {
  // A slowdown counts if it exceeds both.
  double min_effect = 0.05;
  double min_effect_us = 0.1;
  std::optional<double> min_mean_effect;  // for the geometric mean, in place of the cases' own
  // The chance of any false regression, over all lines and looks. It leaves a margin under 1 in 1,000.
  double false_alarm = 0.00075;
  double false_pass = 0.05;     // the chance that a case slower by the minimum effect passes
  double assumed_noise = 0.03;  // of one process, where stored runs are too few to show it
  std::vector<Waiver> waivers;
  std::string today;                // YYYY-MM-DD
  bool floor_follows_timer = true;  // so min_effect_us is yet to be set
  std::vector<std::string> only;    // globs on the ids of the lines to judge; all if empty
};

// New time over base time.
struct Change {
  double ratio = 1;
  double low = 1, high = 1;  // the bounds by which a case passes
  double limit = 1;          // the ratio at the minimum effect
  double p_slower = 1;       // one-sided and uncorrected
  int count = 0;             // pairs, or the runs of the side that has fewer
};

// What a machine can tell about one case, as fractions.
struct Sensitivity {
  double noise = 0;       // the standard deviation of one process's time
  double detectable = 0;  // the smallest slowdown that regresses in four gates of five
};

// One entry a pair, above 0. Pair i of every case comes from the same two processes.
struct PairedTimes {
  std::vector<double> base_us, new_us;
};

// One line of a verdict: one cost of a result or of a network.
struct Judgement {
  std::string id;       // as line_id() gives it
  std::string case_id;  // or the network's id
  Verdict verdict = Verdict::passed;
  Cost cost = Cost::time_us;
  double base_us = 0, new_us = 0;         // 0 where not timed, and for a side that has no such work
  int64_t base_bytes = 0, new_bytes = 0;  // of memory
  // Memory has no interval and a count of 0, and its ratio is infinite if the base needs none.
  std::optional<Change> change;
  std::string base_config, new_config;
  std::string note;
  std::optional<Waiver> waiver;  // set if it excuses the verdict
  std::optional<Sensitivity> sensitivity;
  PairedTimes pairs;  // all that a gate measured
  // The declared roundings. An older build or file tells none.
  Numerics base_numerics, new_numerics;
  std::string variant;  // empty for a network, and for a case that none ran

  bool changes_roundings() const { return base_us > 0 && new_us > 0 && base_numerics != new_numerics; }
};

enum class Method { paired, calibration, stored };
LB_ENUM_NAMES(Method, "paired", "calibration", "stored")

struct Comparison {
  Method method = Method::stored;
  Criteria criteria;
  Environment base, candidate;
  std::vector<Judgement> cases;
  std::optional<Judgement> geometric_mean;  // of the timed launches that no waiver excuses
  std::vector<std::string> notes;

  // Of the cases that are not waived.
  int count(Verdict verdict) const;
  int waived() const;
  // failed, regressed, inconclusive or passed. With no line measured on both sides nothing passes, and no
  // waiver excuses a side that ran nothing.
  Verdict overall() const;
};

enum class OnInconclusive { report, pass, fail };
LB_ENUM_NAMES(OnInconclusive, "report", "pass", "fail")

ExitStatus exit_status(const Comparison& comparison, OnInconclusive policy = OnInconclusive::report);

}  // namespace lb::stats
