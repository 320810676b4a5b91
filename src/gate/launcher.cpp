#include "gate/launcher.hpp"

#include <omp.h>

#include <algorithm>
#include <future>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "stats/lines.hpp"
#include "stats/matching.hpp"
#include "stats/paired.hpp"

namespace lb::gate {
namespace {

const char* side_name(Side side) { return side == kBase ? "base" : "new"; }

void require_same_conditions(const worker::Greeting& base, const worker::Greeting& candidate) {
  const auto difference = stats::conditions_differ(base.environment, candidate.environment);
  if (!difference) return;
  const std::string why_no_gpu = base.why_no_gpu + candidate.why_no_gpu;
  throw InputError(text("cannot compare builds that run on {}{}", *difference,
                        why_no_gpu.empty() ? "" : text("; one has no GPU: {}", why_no_gpu)));
}

}  // namespace

Launcher::Launcher(const GateOptions& options)
    : options_(&options), device_(options.setup.device), processes_(options.processes.value_or(2)) {}

std::vector<std::unique_ptr<worker::Worker>> Launcher::start_checkers(const std::vector<Side>& sides) {
  std::vector<std::unique_ptr<worker::Worker>> workers(sides.size());
  all_at_once(sides.size(), [&](size_t i) { workers[i] = start(sides[i], sides.size()); });
  for (size_t i = 0; i < sides.size(); ++i) greetings_[sides[i]] = workers[i]->greeting();
  if (greetings_[kNew]) require_same_conditions(greeting(kBase), greeting(kNew));

  const DeviceInfo& device = greeting(kBase).environment.device;
  const bool lacks_threads = device.kind == DeviceKind::cpu && device_ != "cpu" && sides.size() > 1;
  if (!options_->processes) processes_ = default_processes(device, omp_get_max_threads());
  if (greetings_[kNew]) device_ = device.option();
  if (!lacks_threads) return workers;

  // They shared out the host's threads in the hope of a GPU.
  for (size_t i = 0; i < sides.size(); ++i) {
    workers[i] = start(sides[i], 1);
    greetings_[sides[i]]->environment = workers[i]->greeting().environment;
  }
  return workers;
}

std::unique_ptr<worker::Worker> Launcher::start_timer(Side side) const {
  std::unique_ptr<worker::Worker> worker;
  try {
    worker = start(side, processes_);
  } catch (const std::runtime_error& error) {
    // Its checker did start. Any cause but the number of processes will show again.
    if (processes_ > 1) throw Crowded(error.what());
    throw;
  }
  const worker::Greeting& found = worker->greeting();
  const worker::Greeting& checked = greeting(side);
  if (found.sweep_digest != checked.sweep_digest || found.environment.commit != checked.environment.commit) {
    throw InputError(text("the sweep or the {} build changed during the gate", side_name(side)));
  }
  return worker;
}

std::unique_ptr<worker::Worker> Launcher::start(Side side, size_t sharing) const {
  const Build& build = options_->builds[side];
  worker::Setup setup = options_->setup;
  setup.device = device_;
  setup.extensions.plugins = build.plugins;
  setup.tuning = build.tuning;
  // The change under test may add a variant together with its cases.
  setup.ignore_unknown_variants = side == kBase;
  if (device_ != "cpu") setup.host_threads = std::max(1, omp_get_max_threads() / static_cast<int>(sharing));
  return blaming(text("the {} build", side_name(side)),
                 [&] { return options_->start_worker(build.binary, setup); });
}

Result Launcher::measure(worker::Worker& worker, const worker::Job& job,
                         const harness::Effort& effort) const {
  return unless_crowded(worker.measure(job, effort));
}

Result Launcher::replay(worker::Worker& worker, const NetworkRun& run, const tune::StepJobs& jobs,
                        const harness::Effort& effort) const {
  const harness::Replay replay = tune::replay_run(worker, run, jobs, effort);
  Result result = stats::replay_as_result(network_id(run), replay.time_us.median, replay.disturbed);
  result.status = replay.status;
  result.reason = replay.reason;
  return unless_crowded(std::move(result));
}

Result Launcher::unless_crowded(Result result) const {
  if (result.status == Status::out_of_memory && processes_ > 1)
    throw Crowded(result.id + " ran out of memory");
  return result;
}

std::string network_id(const NetworkRun& run) {
  return lb::network_id({run.network, run.cloud, run.step, run.dtype});
}

size_t default_processes(const DeviceInfo& device, size_t host_threads) {
  constexpr size_t kBytesEach = size_t{4} << 30;
  if (device.kind == DeviceKind::cpu) return 2;
  const size_t room = std::min(static_cast<size_t>(device.memory_bytes) / kBytesEach, host_threads);
  return 2 * std::clamp<size_t>(room / 2, 1, stats::kLooks.front());
}

void all_at_once(size_t count, const std::function<void(size_t)>& action) {
  std::vector<std::future<void>> running;
  running.reserve(count);
  for (size_t i = 0; i < count; ++i) running.push_back(std::async(std::launch::async, std::cref(action), i));
  for (std::future<void>& one : running) one.get();
}

}  // namespace lb::gate
