#include "cli/run_dry.hpp"

#include <algorithm>

#include "cli/run_options.hpp"
#include "cli/run_sources.hpp"
#include "core/text.hpp"
#include "harness/memory_need.hpp"
#include "report/table.hpp"
#include "run/batches.hpp"
#include "sweep/case_loader.hpp"
#include "worker/selection.hpp"

namespace lb::cli {
namespace {

DeviceKind kind_of_device(const std::string& name) {
  if (name == "auto") return survey_devices().devices.front().kind;
  return name == "cpu" ? DeviceKind::cpu : DeviceKind::cuda;
}

std::string mebibytes(double bytes) { return text("{:.1f}", bytes / (1 << 20)); }

std::string competitors(const run::Batch& batch, const Case& one) {
  std::vector<std::string> names;
  for (const worker::Job& job : batch.jobs) {
    if (job.case_id == one.id) names.push_back(job.id().substr(one.id.size() + 1));
  }
  return names.empty() ? "(no variant)" : join(names, " ");
}

}  // namespace

std::string dry_run_text(const worker::Setup& setup, const Shard& shard) {
  const VariantList variants = load_variants(setup.extensions, setup.tuning);
  const Sweep sweep = worker::load_setup_sweep(setup, worker::variant_names(variants));
  const auto selected = worker::select_jobs(sweep, variants, kind_of_device(setup.device), setup.selection);

  report::TextTable table({{"case"},
                           {"rows in", true},
                           {"rows out", true},
                           {"edges", true},
                           {"device MiB", true},
                           {"host MiB", true},
                           {"variants"}});
  CaseLoader loader(sweep, print_note);
  std::string cloud;
  harness::MemoryNeed most;
  size_t cases = 0, jobs = 0;
  const std::vector<run::Batch> batches = run::make_batches(sweep, selected.jobs, selected.uncovered, shard);
  for (const run::Batch& batch : batches) {
    cases += batch.cases.size();
    jobs += batch.jobs.size();
    for (const Case* one : batch.cases) {
      if (std::exchange(cloud, one->cloud) != one->cloud) loader.forget();
      const Problem problem = loader.pose(*one).problem;
      const harness::MemoryNeed need = harness::memory_need(problem);
      most = {std::max(most.device, need.device), std::max(most.host, need.host)};
      table.add_row({one->id, std::to_string(problem.rows_in()), std::to_string(problem.rows_out()),
                     std::to_string(problem.edges), mebibytes(need.device), mebibytes(need.host),
                     competitors(batch, *one)});
    }
  }
  return text(
      "{}\n{}Cases: {}. Runs of a variant: {}. Memory, without workspaces: about {} MiB on the device and {} "
      "MiB "
      "on the host.\n",
      table.render(), cloud_files_text(sweep, batches), cases, jobs, mebibytes(most.device),
      mebibytes(most.host));
}

}  // namespace lb::cli
