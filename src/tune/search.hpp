#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "tune/contest.hpp"
#include "tune/measurements.hpp"

namespace lb::tune {

inline constexpr double kNoDeadline = std::numeric_limits<double>::infinity();

// What a winner must keep to.
struct Limits {
  int64_t workspace_bytes = std::numeric_limits<int64_t>::max();
  bool deterministic = false;

  bool admit(const Result& result) const {
    return result.workspace_bytes <= workspace_bytes && (result.deterministic || !deterministic);
  }
};

// One case, and the variants that compete on it.
struct Subject {
  std::string case_id;
  Weight weight;
  std::vector<worker::Job> jobs;
};

struct Finding {
  const Result* winner = nullptr;   // checked, and timed after it had won
  const Result* fastest = nullptr;  // unchecked, and whatever its maps cost
  bool cut_short = false;           // by a deadline
};

// Finds winners for groups of cases that share map products.
class Search {
 public:
  // `clock` gives seconds. `on_step` hears the case of each of the kStepsPerCase steps that a case takes.
  Search(Measurements& measurements, Limits limits, std::function<double()> clock, double deadline,
         std::function<void(const std::string&)> on_step);
  static constexpr size_t kStepsPerCase = 3;

  // `share` is the fraction of the time left that this group may use while other groups wait. No measurement
  // starts after the deadline, but for those that the first new winner needs.
  std::vector<Finding> tune(const std::vector<Subject>& group, double share);

 private:
  struct Field;
  const Result* measure(Field& field, const worker::Job& job, Stage stage, double deadline);
  bool is_eligible(const Result* result) const;
  void list_candidates(Field& field);
  void screen(Field& field, double start_by, double deadline);
  void refine(std::vector<Field*>& fields, double deadline);
  bool confirm(std::vector<Field*>& fields);
  const Result* earlier_winner(const Field& field) const;
  void step(const Field& field) const;

  Measurements* measurements_;
  Limits limits_;
  std::function<double()> clock_;
  double deadline_;
  std::function<void(const std::string&)> on_step_;
  bool is_repeat_ = false;  // a winner failed its check, and the group is searched again without it
  bool has_new_contest_ = false;
  bool has_new_winner_ = false;
};

}  // namespace lb::tune
