#include "run/supervisor.hpp"

#include <omp.h>

#include <algorithm>
#include <future>
#include <set>

#include "core/digest.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "run/identity.hpp"
#include "run/machine_names.hpp"
#include "run/provenance.hpp"
#include "sweep/case_loader.hpp"
#include "worker/device_name.hpp"

namespace lb::run {
namespace {

RunEffort run_effort_of(const harness::Effort& effort) {
  if (effort.time) return effort.check ? RunEffort::full : RunEffort::brief;
  return effort.once ? RunEffort::once : RunEffort::check_only;
}

Result without_variant(const Case& one) {
  return {.id = one.id,
          .case_id = one.id,
          .cloud = one.cloud,
          .layer = one.layer,
          .network = one.network,
          .layer_name = one.layer_name,
          .status = Status::unsupported,
          .reason = "none of those chosen is for this layer and device (see --variants)"};
}

}  // namespace

Supervisor::Supervisor(RunOptions options, RunObserver& observer)
    : options_(std::move(options)), observer_(&observer), sweep_(worker::load_setup_sweep(options_.setup)) {
  start_workers();
  const worker::Greeting& greeting = worker().greeting();
  observer.greeted(greeting);
  batches_ = make_batches(sweep_, greeting.jobs, greeting.uncovered, options_.shard.value_or(Shard{}));
  file_ = {greeting.environment, greeting.sweep_digest, options_.shard};
  file_.effort = run_effort_of(options_.effort);
  file_.environment.labels = options_.labels;
  add_sources(file_.environment, options_.setup.extensions.plugins, options_.setup.tuning);

  CaseLoader loader(sweep_, [&](const std::string& note) { observer.note(note); });
  Digest clouds;
  for (const std::string& name : clouds_of(batches_)) {
    file_.clouds[name] = loader.summary(name);
    clouds.add(loader.input_digest({.cloud = name, .input = {name}}));
    loader.forget();
  }
  require_possible(worker(), batches_);
  if (!options_.journal.empty()) open_journal(clouds.hex());
  if (!greeting.why_no_gpu.empty()) {
    observer.note(text("No GPU ({}); running on the CPU.", greeting.why_no_gpu));
  }
}

void Supervisor::start_workers() {
  const auto start = [this](const std::string& device, size_t sharing) {
    worker::Setup setup = options_.setup;
    setup.device = device;
    if (sharing > 1) setup.host_threads = std::max(1, omp_get_max_threads() / static_cast<int>(sharing));
    return options_.start_worker(setup);
  };
  std::vector<std::string> devices = options_.devices;
  if (devices.front() == worker::kAllGpus) {
    devices.resize(start("cuda:0", 1)->greeting().gpus);
    for (size_t i = 0; i < devices.size(); ++i) devices[i] = text("cuda:{}", i);
  }
  std::vector<std::future<std::unique_ptr<worker::Worker>>> others;
  for (size_t i = 1; i < devices.size(); ++i) {
    others.push_back(std::async(std::launch::async, start, devices[i], devices.size()));
  }
  workers_.push_back(start(devices.front(), devices.size()));
  const std::string& model = worker().greeting().environment.device.name;
  for (auto& other : others) {
    const DeviceInfo& device = workers_.emplace_back(other.get())->greeting().environment.device;
    if (device.name != model) {
      throw InputError(
          text("--device: {} is a {} and cuda:{} a {}, but one result file holds one model's times",
               devices.front(), model, device.ordinal, device.name));
    }
  }
}

void Supervisor::open_journal(const std::string& input_digest) {
  const std::string path = options_.journal.string();
  journal_.emplace(path, identity_of(options_, worker().greeting(), input_digest), options_.resume);
  for (const Result& result : journal_->earlier_results()) results_[result.id] = result;
  keep_ceilings(journal_->earlier_ceilings(), file_.environment);
  if (journal_->found_earlier()) {
    observer_->note(text("Resuming: {} holds {} results.", path, results_.size()));
  } else if (!journal_->set_aside_note().empty()) {
    observer_->note(journal_->set_aside_note());
  } else if (options_.resume) {
    observer_->note(text("Nothing to resume in {}; starting afresh.", path));
  }
}

ResultFile Supervisor::run() {
  size_t jobs = 0, done_before = 0;
  for (const Batch& batch : batches_) {
    jobs += batch.jobs.size();
    for (const worker::Job& job : batch.jobs) done_before += results_.count(job.id());
  }
  observer_->starting(jobs, done_before);
  std::vector<std::future<void>> others;
  for (size_t i = 1; i < workers_.size(); ++i) {
    others.push_back(std::async(std::launch::async, [this, i] { work(*workers_[i]); }));
  }
  work(worker());
  for (auto& other : others) other.get();
  list_results();
  return file_;
}

void Supervisor::list_results() {
  std::map<const Case*, const Batch*> selected;  // by address, and so in the sweep's order
  for (const Batch& batch : batches_) {
    for (const Case* one : batch.cases) selected[one] = &batch;
  }
  for (const auto& [one, batch] : selected) {
    std::set<std::string> listed;
    for (const worker::Job& job : batch->jobs) {
      if (job.case_id != one->id) continue;
      for (const std::string& id : result_ids_[job.id()]) {
        if (listed.insert(id).second) file_.results.push_back(results_.at(id));
      }
    }
    if (listed.empty()) file_.results.push_back(without_variant(*one));
  }
}

void Supervisor::work(worker::Worker& worker) {
  try {
    for (size_t taken = next_batch_++; taken < batches_.size(); taken = next_batch_++) {
      for (const worker::Job& job : batches_[taken].jobs) {
        if (abandoned_) return;
        run_job(worker, job);
      }
    }
  } catch (...) {
    abandoned_ = true;
    throw;
  }
}

void Supervisor::run_job(worker::Worker& worker, const worker::Job& job) {
  bool counted_before = !job.has_many_configs();
  for (const worker::Job& single : worker::single_jobs(worker, job)) {
    std::unique_lock lock(mutex_);
    result_ids_[job.id()].push_back(single.id());
    if (results_.contains(single.id())) continue;
    lock.unlock();
    counted_before = false;
    observer_->working_on(single);
    Result result = worker.measure(single, options_.effort);
    mark_if_unchecked(result);
    Result stored = result;
    drop_machine_names(stored);
    lock.lock();
    const bool new_ceilings = keep_ceilings(worker.greeting().environment, file_.environment);
    if (journal_ && new_ceilings) journal_->add_ceilings(file_.environment);
    if (journal_) journal_->add(stored);
    results_[single.id()] = std::move(stored);
    observer_->measured(result);
  }
  if (!counted_before) observer_->job_done();
}

void Supervisor::remove_journal() {
  if (journal_) journal_->remove();
}

}  // namespace lb::run
