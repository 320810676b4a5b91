#include "worker/selection.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::worker {
namespace {

[[noreturn]] void refuse_variant(const VariantList& variants, const std::string& pattern) {
  throw InputError(text("no variant matches \"{}\"; the nearest is \"{}\" (see `latticebench list`)", pattern,
                        nearest_name(pattern, variant_names(variants)).value_or("")));
}

// Unless another job's results include its own.
void add_job(std::vector<Job>& jobs, const Job& job) {
  const auto includes = [](const Job& wide, const Job& narrow) {
    return wide == narrow ||
           (wide.variant == narrow.variant && wide.configs == kAllConfigs && narrow.configs != kBestConfig);
  };
  if (std::ranges::any_of(jobs, [&](const Job& other) { return includes(other, job); })) return;
  std::erase_if(jobs, [&](const Job& other) { return includes(job, other); });
  jobs.push_back(job);
}

std::vector<Job> jobs_of(const Case& one, const VariantList& variants, DeviceKind device,
                         const JobChoice& choice) {
  std::vector<Job> jobs;
  for (const Selection& selection : one.selections) {
    const std::string& pattern = choice.variants.empty() ? selection.variants : choice.variants;
    for (const auto& variant : variants) {
      const VariantInfo& info = variant->info();
      if (!variant->peer().empty()) continue;
      if (pattern == info.name ||
          (info.device == device && variant->covers(one.layer) && glob_matches(pattern, info.name))) {
        add_job(jobs, {one.id, info.name, choice.configs.empty() ? selection.configs : choice.configs});
      }
    }
  }
  // A peer stands beside whichever variants are chosen. Each of its algorithms gets a result, so that a wrong
  // one cannot hide a fast one.
  const bool names_configs = !choice.configs.empty() && choice.configs != kBestConfig;
  for (const auto& variant : variants) {
    if (!variant->peer().empty() && variant->covers(one.layer))
      add_job(jobs, {one.id, variant->info().name, names_configs ? choice.configs : kAllConfigs});
  }
  return jobs;
}

// The part of the job that the filter selects. CASES/VARIANT/CONFIGS reaches into a job's configurations.
std::optional<Job> filtered(const Job& job, const std::string& filter) {
  const std::string stem = job.case_id + "/" + job.variant;
  if (glob_matches(filter, job.case_id) || glob_matches(filter, stem) || glob_matches(filter, job.id())) {
    return job;
  }
  const size_t slash = filter.rfind('/');
  if (slash == std::string::npos || slash + 1 == filter.size()) return std::nullopt;
  const std::string head = filter.substr(0, slash);
  if (!head.ends_with("/" + job.variant) || !glob_matches(head, stem)) return std::nullopt;
  return Job{job.case_id, job.variant, filter.substr(slash + 1)};
}

// Narrows a case's jobs, notes the filters that matched, and says whether any did.
bool apply_filters(const Case& one, const std::vector<std::string>& filters, std::vector<Job>& jobs,
                   std::vector<bool>& used) {
  bool selected = false;
  for (size_t i = 0; i < filters.size(); ++i) {
    if (glob_matches(filters[i], one.id) || glob_matches(filters[i], one.id + "/")) selected = used[i] = true;
  }
  std::vector<Job> kept;
  for (const Job& job : jobs) {
    for (size_t i = 0; i < filters.size(); ++i) {
      if (const auto part = filtered(job, filters[i])) {
        add_job(kept, *part);
        selected = used[i] = true;
      }
    }
  }
  jobs = std::move(kept);
  return selected;
}

}  // namespace

std::vector<std::string> variant_names(const VariantList& variants) {
  std::vector<std::string> names;
  for (const auto& variant : variants) names.push_back(variant->info().name);
  return names;
}

const Variant& find_variant(const VariantList& variants, const std::string& name, DeviceKind device) {
  const Variant* found = nullptr;
  for (const auto& variant : variants) {
    if (variant->info().name == name && (found == nullptr || variant->info().device == device)) {
      found = variant.get();
    }
  }
  if (found == nullptr) refuse_variant(variants, name);
  return *found;
}

SelectedJobs select_jobs(const Sweep& sweep, const VariantList& variants, DeviceKind device,
                         const JobChoice& choice) {
  const auto chosen = [&](const auto& variant) {
    return glob_matches(choice.variants, variant->info().name);
  };
  if (!choice.variants.empty() && std::ranges::none_of(variants, chosen))
    refuse_variant(variants, choice.variants);

  SelectedJobs selected;
  std::vector<Case> cases;
  std::vector<bool> used(choice.filters.size());
  for (const Case& one : sweep.cases) {
    std::vector<Job> jobs = jobs_of(one, variants, device, choice);
    if (!choice.filters.empty() && !apply_filters(one, choice.filters, jobs, used)) continue;
    if (jobs.empty()) selected.uncovered.push_back(one.id);
    selected.jobs.insert(selected.jobs.end(), jobs.begin(), jobs.end());
    std::vector<Selection>& resolved = cases.emplace_back(one).selections;
    resolved.clear();
    for (const Job& job : jobs) resolved.push_back({job.variant, job.configs});
  }
  if (const auto unused = std::ranges::find(used, false); unused != used.end()) {
    throw InputError(text("--filter \"{}\" matches nothing in {}; ids look like {}/VARIANT (see --dry-run)",
                          choice.filters[unused - used.begin()], sweep.file.string(),
                          sweep.cases.empty() ? "CASE" : sweep.cases.front().id));
  }
  selected.digest = digest_of(sweep, cases);
  return selected;
}

}  // namespace lb::worker
