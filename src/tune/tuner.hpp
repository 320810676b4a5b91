#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sweep/sweep.hpp"
#include "tune/search.hpp"
#include "tune/table.hpp"

namespace lb::tune {

struct TuneOptions {
  Limits limits;
  double budget_seconds = kNoDeadline;
  std::function<double()> clock;  // seconds since the budget began
  std::optional<Table> earlier;   // to compare each tuned network with
  std::function<void(const std::string& case_id)> on_step;
};

struct Tuned {
  Table table;
  std::vector<Result> winners;
  std::vector<std::string> problems;  // cases that have no winner although there was time, and failed replays
  size_t cases = 0;
  size_t unreached = 0;    // cases that the budget left without a winner
  bool cut_short = false;  // more time would measure more
};

// The cases of the worker's jobs: those of one network, cloud and dtype together, and each other one alone.
// A network is tuned for training if any of its backward cases is among them.
std::vector<std::vector<Subject>> tuning_groups(const Sweep& sweep, const worker::Greeting& greeting);

Tuned tune_sweep(const Sweep& sweep, Measurements& measurements, const TuneOptions& options);

}  // namespace lb::tune
