#include "worker/local_worker.hpp"

#include <omp.h>

#include <array>
#include <ctime>
#include <map>

#include "core/build_info.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "harness/floor.hpp"
#include "harness/harness.hpp"
#include "sweep/case_loader.hpp"
#include "variants/python/profiler.hpp"
#include "worker/device_name.hpp"
#include "worker/selection.hpp"
#include "worker/shrink.hpp"

namespace lb::worker {
namespace {

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
  return stamp.data();
}

Environment environment_of(const Device& device, const Sweep& sweep) {
  const BuildInfo& build = build_info();
  return {device.info(), build.toolkit, build.version, build.commit,
          build.build,   utc_now(),     sweep.seed,    sweep.timing};
}

// Peers run from Python, where no graph can hide the host. So on a GPU both sides are metered as well.
harness::ActivityMeter meter_for(const Setup& setup, const DeviceInfo& device, TimingMode timing) {
  if (setup.extensions.peers.empty() || device.kind != DeviceKind::cuda) return {};
  if (timing == TimingMode::cold) throw InputError("--peer compares warm GPU activity: add --timing warm");
  return python::busy_microseconds;
}

class LocalWorker : public Worker {
 public:
  LocalWorker(const Setup& setup, VariantList variants, WorkerListeners listeners)
      : variants_(std::move(variants)),
        listeners_(std::move(listeners)),
        sweep_(load_setup_sweep(setup, variant_names(variants_))),
        loader_(sweep_),
        opened_(open_named_device(setup.device)),
        harness_(device(), sweep_.seed, sweep_.timing, listeners_.stage,
                 meter_for(setup, device().info(), sweep_.timing)) {
    for (const Case& one : sweep_.cases) cases_.emplace(one.id, &one);
    SelectedJobs selected = select_jobs(sweep_, variants_, device().info().kind, setup.selection);
    greeting_ = {environment_of(device(), sweep_),
                 selected.digest,
                 opened_.gpus,
                 opened_.why_no_gpu,
                 std::move(selected.jobs),
                 std::move(selected.uncovered)};
    if (setup.ceilings) keep_ceilings(*setup.ceilings, greeting_.environment);
  }

  const Greeting& greeting() const override { return greeting_; }

  std::vector<std::string> configs(const Job& job) override {
    const Problem problem = pose(case_of(job.case_id)).problem;
    const Variant& variant = variant_of(job.variant);
    if (listeners_.stage) listeners_.stage(job.configs);
    if (variant.why_unsupported(problem, device().info())) return {};
    return variant.configs(problem, device().info());
  }

  Result measure(const Job& job, const harness::Effort& effort) override {
    const ProfilerRange range(job.id());
    const Case& one = case_of(job.case_id);
    announce(named({}, job, one));
    Result result;
    try {
      const reference::Posed posed = pose(one);
      const std::string digest = loader_.input_digest(one);
      const Variant& variant = variant_of(job.variant);
      Result blank = harness::blank_result(posed.problem, variant);
      blank.input_digest = digest;
      announce(named(blank, job, one));
      result = harness_.measure(posed, variant, job.configs, effort);
      result.input_digest = digest;
      if (result.time_us && effort.check && greeting_.environment.timer_us == 0)
        greeting_.environment.timer_us = device().timer_us();
      if (result.time_us && effort.costs && effort.floor)
        result.floor_us = floors_.us(posed.problem, device(), greeting_.environment);
    } catch (const std::bad_alloc&) {
      forget();
      result.status = Status::out_of_memory;
      result.reason = "out of host memory while finding the case's edges";
    }
    return named(result, job, one);
  }

  harness::Replay replay(const std::vector<Job>& steps, const harness::ReplayOptions& options) override {
    std::vector<harness::Harness::Step> posed;
    posed.reserve(steps.size());
    for (const Job& job : steps)
      posed.push_back({pose(case_of(job.case_id)), &variant_of(job.variant), job.configs});
    return harness_.replay(posed, options);
  }

  void save_failure(const Result& failed, const std::string& folder, double seconds) override {
    save_shrunk_case(harness_, pose(case_of(failed.case_id)), variant_of(failed.variant), failed,
                     {folder, sweep_.seed, seconds});
    harness_.forget();
  }

 private:
  Device& device() { return *opened_.device; }

  const Case& case_of(const std::string& id) const {
    const auto found = cases_.find(id);
    if (found == cases_.end()) throw InputError(text("{} has no case {}", sweep_.file.string(), id));
    return *found->second;
  }

  const Variant& variant_of(const std::string& name) {
    return find_variant(variants_, name, device().info().kind);
  }

  reference::Posed pose(const Case& one) {
    if (one.cloud != cloud_) forget();
    cloud_ = one.cloud;
    return loader_.pose(one);
  }

  void forget() {
    harness_.forget();
    loader_.forget();
  }

  static Result named(Result result, const Job& job, const Case& one) {
    result.id = job.id();
    result.case_id = one.id;
    result.cloud = one.cloud;
    result.layer = one.layer;
    result.network = one.network;
    result.layer_name = one.layer_name;
    result.variant = job.variant;
    if (one.network.empty()) {
      result.shared_products_us.clear();
      result.network_synchronises = false;
    }
    return result;
  }

  void announce(const Result& result) const {
    if (listeners_.opened) listeners_.opened(result);
  }

  VariantList variants_;
  WorkerListeners listeners_;
  Sweep sweep_;
  CaseLoader loader_;
  OpenedDevice opened_;
  harness::Harness harness_;
  harness::Floors floors_;
  std::map<std::string, const Case*> cases_;
  std::string cloud_;  // whose rows and map products are being kept
  Greeting greeting_;
};

}  // namespace

std::unique_ptr<Worker> make_local_worker(const Setup& setup, VariantList variants,
                                          WorkerListeners listeners) {
  if (setup.host_threads > 0) omp_set_num_threads(setup.host_threads);
  return std::make_unique<LocalWorker>(setup, std::move(variants), std::move(listeners));
}

}  // namespace lb::worker
