#pragma once

#include <deque>
#include <set>
#include <string>
#include <vector>

#include "gate/checker.hpp"
#include "gate/crew.hpp"

namespace lb::gate {

// The lines of a gate's verdict as both builds' checks leave them, and what to time for each.
class Agenda {
 public:
  // `uncovered` has the ids of the new build's cases with no job. Throws InputError for another input.
  Agenda(stats::Comparison empty, const Sweep& sweep, const Checker& base, const Checker& candidate,
         const std::vector<std::string>& uncovered);
  Agenda(const Agenda&) = delete;
  Agenda& operator=(const Agenda&) = delete;

  // The lines to time are inconclusive.
  const stats::Comparison& comparison() const { return comparison_; }
  // Of a line to time.
  const Subject* subject(size_t line) const { return subjects_of_lines_[line]; }

 private:
  void add_result(const Entry* base, const Entry* candidate);
  void add_network(const NetworkRun& run, const Checker& base, const Checker& candidate);
  void add_if_unrun(const std::string& case_id, const std::string& note);
  void add(stats::Judgement line, const Subject* subject = nullptr);

  stats::Comparison comparison_;
  std::deque<Subject> subjects_;
  std::vector<const Subject*> subjects_of_lines_;
  std::set<std::string> cases_with_lines_;
};

}  // namespace lb::gate
