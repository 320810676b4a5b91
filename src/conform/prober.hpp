#pragma once

#include <map>
#include <string>
#include <vector>

#include "conform/case_sweep.hpp"
#include "conform/findings.hpp"

namespace lb::conform {

// A variant's word on a case.
struct Offer {
  const Case* one = nullptr;
  std::vector<std::string> configs;  // none if it declines
  std::string reason;                // why; empty if it failed to answer
  bool is_answered = false;
};

// Asks variants what they accept. A plug-in answers with code of its own, so workers do the asking.
class Prober {
 public:
  Prober(WorkerSource start_worker, Findings& findings, report::Progress& progress)
      : start_worker_(std::move(start_worker)), findings_(&findings), progress_(&progress) {}

  // The offer is filled in by the next settle(), and lasts as long as the prober.
  const Offer* ask(const Case& one, const std::string& variant);
  // A crash or a hang goes to the findings.
  void settle();

 private:
  void hear(worker::Worker& worker, const std::string& variant, Offer& offer);

  WorkerSource start_worker_;
  Findings* findings_;
  report::Progress* progress_;
  std::map<std::string, Case> cases_;                           // by id
  std::map<std::string, std::map<std::string, Offer>> offers_;  // by case id and variant
  std::vector<const Case*> open_;
};

}  // namespace lb::conform
