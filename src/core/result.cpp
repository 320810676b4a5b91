#include "core/result.hpp"

#include <set>

namespace lb {

void mark_if_unchecked(Result& result) {
  if (result.status == Status::passed && result.reason == kNotChecked) result.status = Status::unchecked;
}

bool is_sound(const Result& result) {
  return result.status == Status::passed || result.status == Status::unchecked;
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
