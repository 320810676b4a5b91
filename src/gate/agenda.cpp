#include "gate/agenda.hpp"

#include "core/text.hpp"
#include "stats/lines.hpp"
#include "stats/matching.hpp"

namespace lb::gate {
namespace {

const Result* result_of(const Entry* entry) { return entry != nullptr ? &entry->result.value() : nullptr; }

tune::StepJobs jobs_of(const Cast& cast) {
  tune::StepJobs jobs;
  for (const auto& [case_id, entry] : cast) jobs[case_id] = entry->job;
  return jobs;
}

std::vector<std::string> kernels_of(const NetworkRun& run, const Cast& cast) {
  std::vector<std::string> kernels;
  kernels.reserve(run.launches.size());
  for (const NetworkLaunch& launch : run.launches) kernels.push_back(cast.at(launch.case_id)->job.id());
  return kernels;
}

}  // namespace

Agenda::Agenda(stats::Comparison empty, const Sweep& sweep, const Checker& base, const Checker& candidate,
               const std::vector<std::string>& uncovered)
    : comparison_(std::move(empty)) {
  for (const Entry& entry : candidate.entries()) add_result(base.find(entry.id), &entry);
  for (const Entry& entry : base.entries()) {
    if (candidate.find(entry.id) == nullptr) add_result(&entry, nullptr);
  }
  // Last, because a rehearsed replay times its maps among other processes, and a worker remembers those
  // times.
  for (const NetworkRun& run : sweep.networks) add_network(run, base, candidate);
  for (const Entry& entry : candidate.entries()) {
    add_if_unrun(entry.job.case_id, text("no variant ran it; {} is {}", entry.job.variant,
                                         stats::status_text(*result_of(&entry))));
  }
  for (const std::string& id : uncovered) add_if_unrun(id, "no variant ran it");
  stats::require_asked_lines(comparison_);
}

void Agenda::add_result(const Entry* base, const Entry* candidate) {
  std::optional<stats::Judgement> launch = stats::judge_statuses(result_of(base), result_of(candidate));
  if (!launch) return;
  if (launch->verdict != stats::Verdict::inconclusive) return add(*launch);
  const Subject* subject = &subjects_.emplace_back(
      Subject{launch->id, {jobs_of({{launch->case_id, base}}), jobs_of({{launch->case_id, candidate}})}});
  if (launch->base_config != launch->new_config) {
    launch->note = stats::kOtherConfigNote;
    return add(*launch, subject);
  }
  add(*launch, subject);
  for (const stats::Judgement& line :
       stats::lines_of_config(*launch, *result_of(base), *result_of(candidate), comparison_.criteria)) {
    add(line, subject);
  }
}

void Agenda::add_network(const NetworkRun& run, const Checker& base, const Checker& candidate) {
  const Cast before = base.cast(run, {});
  const Cast after = candidate.cast(run, before);
  if (before.empty() && after.empty()) return;
  const std::string id = network_id(run);
  stats::Judgement line{.id = line_id(id, Cost::replayed_us), .case_id = id, .cost = Cost::replayed_us};
  if (before.empty() || after.empty()) {
    line.verdict = after.empty() ? stats::Verdict::missing : stats::Verdict::unmatched;
    line.note = after.empty() ? "now one of its layers does not run" : "the base did not run all its layers";
    return add(line);
  }
  line.verdict = stats::Verdict::inconclusive;
  line.note = stats::changed_launches_note(kernels_of(run, before), kernels_of(run, after));
  add(line, &subjects_.emplace_back(Subject{line.id, {jobs_of(before), jobs_of(after)}, &run}));
}

// A case that both builds decline would otherwise look guarded.
void Agenda::add_if_unrun(const std::string& case_id, const std::string& note) {
  if (!cases_with_lines_.contains(case_id))
    add({.id = case_id, .case_id = case_id, .verdict = stats::Verdict::missing, .note = note});
}

void Agenda::add(stats::Judgement line, const Subject* subject) {
  cases_with_lines_.insert(line.case_id);
  if (!stats::is_asked_for(line, comparison_.criteria)) return;
  comparison_.cases.push_back(std::move(line));
  subjects_of_lines_.push_back(subject);
}

}  // namespace lb::gate
