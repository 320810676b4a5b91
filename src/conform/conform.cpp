#include "conform/conform.hpp"

#include <map>

namespace lb::conform {
namespace {

void run_check(worker::Worker& worker, const Check& check, Findings& findings, report::Progress& progress) {
  harness::Effort effort = harness::Effort::check_only();
  effort.launches = check.launches;
  const Case& one = *check.one;
  for (const std::string& config : check.configs) {
    if (findings.standings[check.variant].is_given_up()) return;
    const worker::Job job{one.id, check.variant, config};
    progress.working_on(job.id());
    findings.add_result(one, worker.measure(job, effort), progress);
  }
}

}  // namespace

Findings examine(const std::vector<Subject>& subjects, const WorkerSource& start_worker,
                 report::Progress& progress) {
  Findings findings;
  for (const Subject& subject : subjects) findings.standings.try_emplace(subject.info.name);
  Prober prober(start_worker, findings, progress);
  const std::vector<Check> checks = plan_checks(subjects, prober, findings);

  std::vector<const Case*> cases;
  std::map<const Case*, std::vector<const Check*>> checks_of;
  for (const Check& check : checks) {
    cases.push_back(check.one);
    checks_of[check.one].push_back(&check);
  }
  progress.start(checks_of.size());
  visit_cases(start_worker, cases, [&](worker::Worker& worker, const Case& one) {
    for (const Check* check : checks_of.at(&one)) run_check(worker, *check, findings, progress);
    progress.advance();
  });
  progress.finish();
  return findings;
}

}  // namespace lb::conform
