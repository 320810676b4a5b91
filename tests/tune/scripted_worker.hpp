#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "worker/worker.hpp"

namespace lb::test {

// A configuration that behaves the same on every case.
struct Scripted {
  std::string variant, config;
  double us = 0;
  std::map<std::string, double> products;  // shared by all of a network's cases
  Status status = Status::passed;          // `wrong` shows only in a check
  int64_t workspace_bytes = 0;
  bool deterministic = true;
  double pack_us = 0;
  bool synchronises = false;
};

// A device whose times are given, and whose clock moves only when it measures.
class ScriptedWorker : public worker::Worker {
 public:
  ScriptedWorker(const Sweep& sweep, std::vector<Scripted> script)
      : sweep_(&sweep), script_(std::move(script)) {
    for (const Case& one : sweep.cases) {
      for (const Scripted& entry : script_) {
        const worker::Job job{one.id, entry.variant};
        if (std::ranges::count(hello.jobs, job) == 0) hello.jobs.push_back(job);
      }
    }
  }

  const worker::Greeting& greeting() const override { return hello; }

  std::vector<std::string> configs(const worker::Job& job) override {
    std::vector<std::string> names;
    for (const Scripted& entry : script_) {
      if (entry.variant == job.variant) names.push_back(entry.config);
    }
    return names;
  }

  Result measure(const worker::Job& job, const harness::Effort& effort) override {
    if (measured.size() == dies_after) throw std::runtime_error("killed");
    const Scripted& entry = scripted(job);
    const Case& one = *std::ranges::find(sweep_->cases, job.case_id, &Case::id);
    measured.push_back(job.id());
    if (effort.check) checked.insert(job.id());
    seconds += effort.check ? 1 : 0.1;
    Result result{
        .id = job.id(), .case_id = one.id, .layer = one.layer, .variant = job.variant, .config = job.configs};
    result.status = entry.status == Status::wrong && !effort.check ? Status::passed : entry.status;
    if (result.status == Status::passed)
      result.time_us = Timing{entry.us * random.real(1 - noise, 1 + noise)};
    result.rows_out = 100;
    result.edges = 500;
    result.workspace_bytes = entry.workspace_bytes;
    result.deterministic = entry.deterministic;
    result.pack_us = entry.pack_us;
    if (!one.network.empty()) result.shared_products_us = entry.products;
    result.network_synchronises = entry.synchronises && !one.network.empty();
    return result;
  }

  harness::Replay replay(const std::vector<worker::Job>& steps,
                         const harness::ReplayOptions& options) override {
    harness::Replay replay;
    std::set<std::string> built;
    for (const worker::Job& job : steps) {
      const Scripted& entry = scripted(job);
      double& maps_us = replay.new_maps_us.emplace_back();
      for (const auto& [id, us] : entry.products) maps_us += built.insert(id).second ? us : 0;
      replay.time_us.median += entry.us + maps_us + (options.packing ? entry.pack_us : 0);
    }
    return replay;
  }

  void save_failure(const Result& /*failed*/, const std::string& /*folder*/, double /*seconds*/) override {}

  worker::Greeting hello;
  std::vector<std::string> measured;  // job ids
  std::set<std::string> checked;
  double seconds = 0;
  double noise = 0;
  Random random{0};
  size_t dies_after = SIZE_MAX;

 private:
  const Scripted& scripted(const worker::Job& job) const {
    return *std::ranges::find_if(script_, [&](const Scripted& entry) {
      return entry.variant == job.variant && entry.config == job.configs;
    });
  }

  const Sweep* sweep_;
  std::vector<Scripted> script_;
};

}  // namespace lb::test
