#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.hpp"

// What every report is made from.
namespace lb::report {

struct Run {
  std::string name;  // of its file or files, in UTF-8
  ResultFile file;
};
// At least one. A report presents the last, and sets it against the first.
using Runs = std::vector<Run>;

// A file continues the run before it if it has the same build, device, timing mode, plug-ins, tuning table
// and files behind its clouds, and repeats no id, as shards do. Otherwise it begins a new run.
void add_file(Runs& runs, const std::string& name, ResultFile file);

using ResultsById = std::map<std::string_view, const Result*>;
ResultsById results_by_id(const ResultFile& file);

// As median_us, but an unchecked result has its time too. For showing beside the status, never for judging.
double shown_us(const Result& result);
// As those two, but by the method that all of a case's variants share: GPU activity in a run with peers.
// 0 for a time that covers both gradients.
double contest_us(const Result& result);
double shown_contest_us(const Result& result);
// As median_us, but 0 if it was disturbed. For setting one time against another.
double trusted_us(const Result& result);
bool had_same_input(const Result& first, const Result& second);
// Whether it replayed results that were not checked.
bool is_unchecked(const NetworkTotal& network, const std::vector<Result>& results);
// " (unchecked)" or " (disturbed)" if the replay or any of its results is; else empty.
std::string marks_of(const NetworkTotal& network, const std::vector<Result>& results);
// "13-bit accumulator, f16 tap partials"; empty if none is declared.
std::string roundings_text(const Numerics& numerics);
// What tells the result from its rivals: the variant, and the configuration where the id has it.
std::string entrant_name(const Result& result);

// Null if none was timed. `auto` is no rival of the variant that it picked.
const Result* fastest_of(const std::vector<const Result*>& entrants, const Result* other_than = nullptr,
                         double (*time_of)(const Result&) = contest_us);

// The results of one case.
struct Contest {
  std::string case_id;
  std::vector<const Result*> entrants;  // in the file's order
  const Result* winner = nullptr;
  const Result* runner_up = nullptr;  // the fastest of another variant

  // Whether no variant ran it.
  bool is_uncovered() const;
};
std::vector<Contest> contests_of(const ResultFile& file);

// One id that the first and the last run both timed undisturbed, on the same input.
struct TimeChange {
  const Result* after = nullptr;
  std::vector<double> times_us;  // by run; 0 where it has none

  double ratio() const { return times_us.back() / times_us.front(); }
};
// The largest changes first, in either direction.
std::vector<TimeChange> changes_of(const Runs& runs);

}  // namespace lb::report
