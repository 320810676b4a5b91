#include "core/result.hpp"

#include <set>

namespace lb {

bool keep_ceilings(const Environment& measured, Environment& known) {
  bool learnt = false;
  for (const auto figure : {&Environment::copy_bytes_per_s, &Environment::timer_us}) {
    if (known.*figure != 0 || measured.*figure == 0) continue;
    known.*figure = measured.*figure;
    learnt = true;
  }
  for (const auto& rate : measured.matrix_flop_per_s) learnt |= known.matrix_flop_per_s.insert(rate).second;
  return learnt;
}

void mark_if_unchecked(Result& result) {
  if (result.status == Status::passed && result.reason == kNotChecked) result.status = Status::unchecked;
}

bool is_fault(Status status) {
  return status == Status::wrong || status == Status::crashed || status == Status::timeout;
}

bool is_sound(const Result& result) {
  return result.status == Status::passed || result.status == Status::unchecked;
}

double median_us(const Result& result) {
  return result.status == Status::passed && result.time_us ? result.time_us->median : 0;
}

bool has_run(const Result& result) {
  return result.status != Status::unsupported && result.status != Status::out_of_memory;
}

std::vector<std::string> unrun_cases(const std::vector<Result>& results) {
  std::set<std::string_view> seen;
  for (const Result& result : results) {
    if (has_run(result)) seen.insert(result.case_id);
  }
  std::vector<std::string> unrun;
  for (const Result& result : results) {
    if (seen.insert(result.case_id).second) unrun.push_back(result.case_id);
  }
  return unrun;
}

}  // namespace lb
