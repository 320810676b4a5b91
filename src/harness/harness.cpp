#include "harness/harness.hpp"

#include <algorithm>
#include <limits>
#include <new>

#include "core/error.hpp"
#include "core/text.hpp"
#include "harness/trial.hpp"
#include "sweep/sweep.hpp"

namespace lb::harness {
namespace {

void mark_failed(Result& result, Status status, const std::string& reason) {
  result.status = status;
  result.reason = reason;
  result.time_us.reset();
  result.activity.reset();
}

}  // namespace

struct Harness::Attempt {
  const reference::Posed& posed;
  const Variant& variant;
  std::vector<std::string> configs;
  Effort effort;
  bool short_of_memory = false;  // nothing is cached, and a configuration that does not fit is passed over
};

Result blank_result(const Problem& problem, const Variant& variant) {
  Result result;
  result.layer = problem.layer;
  result.variant = variant.info().name;
  result.peer = variant.peer();
  result.rows_in = problem.rows_in();
  result.rows_out = problem.rows_out();
  result.edges = problem.edges;
  result.useful_flop = useful_flop(problem);
  result.least_bytes = least_bytes(problem);
  return result;
}

Harness::Harness(Device& device, uint64_t seed, TimingMode timing, StageListener listener,
                 ActivityMeter meter)
    : bench_(device, timing, std::move(listener), std::move(meter)), seed_(seed) {}

Harness::~Harness() = default;

Result Harness::measure(const reference::Posed& posed, const Variant& variant, const std::string& config,
                        const Effort& effort) {
  const DeviceInfo& device = bench_.device().info();
  Result blank = blank_result(posed.problem, variant);
  if (config != kBestConfig) blank.config = config;
  bench_.enter(config);
  if (const auto reason = variant.why_unsupported(posed.problem, device)) {
    mark_failed(blank, Status::unsupported, *reason);
    return blank;
  }
  Attempt attempt{posed, variant, variant.configs(posed.problem, device), effort};
  if (config != kBestConfig) {
    if (std::ranges::find(attempt.configs, config) == attempt.configs.end()) {
      mark_failed(
          blank, Status::unsupported,
          text("has no configuration {} for this case, only {}", config, join(attempt.configs, ", ")));
      return blank;
    }
    attempt.configs = {config};
  }
  if (effort.once) attempt.configs.resize(1);

  if (store_.maps && std::cmp_greater(store_.maps->bytes(), device.memory_bytes / 4)) store_ = {};
  for (;; attempt.short_of_memory = true) {
    Result result = blank;
    evidence_ = {};
    try {
      const int disturbances = bench_.disturbances();
      run(attempt, result);
      result.disturbed = bench_.disturbances() > disturbances;
      return result;
    } catch (const WrongAnswer& finding) {
      mark_failed(result, Status::wrong, finding.what());
      result.error = evidence_.error;
    } catch (const VariantFailure& failure) {
      mark_failed(result, Status::crashed, failure.what());
    } catch (const OutOfMemory& shortage) {
      mark_failed(result, Status::out_of_memory, shortage.what());
    } catch (const std::bad_alloc&) {
      mark_failed(result, Status::out_of_memory, "out of host memory");
    }
    bench_.leave();
    release_device_memory();
    if (result.status != Status::out_of_memory || attempt.short_of_memory) return result;
  }
}

void Harness::run(const Attempt& attempt, Result& result) {
  if (!data_ || !data_->serves(attempt.posed.problem)) {
    data_.reset();
    data_ = std::make_unique<CaseData>(bench_.device(), attempt.posed, seed_);
  }
  const Effort& effort = attempt.effort;
  const bool has_choice = effort.time && attempt.configs.size() > 1;
  std::unique_ptr<Trial> chosen =
      has_choice ? fastest(attempt, result) : start(attempt, attempt.configs.front(), result);
  chosen->describe(result);
  chosen->complete(effort, result);
  chosen.reset();
  if (effort.check) check_others(attempt, result);
  if (!effort.check) result.reason = kNotChecked;
  result.status = Status::passed;
}

std::unique_ptr<Trial> Harness::start(const Attempt& attempt, const std::string& config, Result& result) {
  result.config = config;
  bench_.enter(config);
  const ProfilerRange range("plan");
  auto trial = std::make_unique<Trial>(bench_, *data_, evidence_, store_, attempt.posed.problem,
                                       attempt.variant, config);
  trial->describe(result);
  return trial;
}

std::unique_ptr<Trial> Harness::fastest(const Attempt& attempt, Result& result) {
  std::unique_ptr<Trial> best;
  double best_us = std::numeric_limits<double>::infinity();
  for (const std::string& config : attempt.configs) {
    if (attempt.short_of_memory) store_ = {};
    try {
      std::unique_ptr<Trial> trial = start(attempt, config, result);
      const double microseconds = result.tried_us[config] = trial->brief_us();
      if (microseconds < best_us) {
        best_us = microseconds;
        best = std::move(trial);
      }
    } catch (const OutOfMemory&) {
      if (!attempt.short_of_memory || (!best && config == attempt.configs.back())) throw;
    }
  }
  return best;
}

// Any configuration could ship. The result describes another only if that one fails.
void Harness::check_others(const Attempt& attempt, Result& result) {
  const Result chosen = result;
  for (const std::string& config : attempt.configs) {
    const bool did_not_fit = attempt.effort.time && !chosen.tried_us.contains(config);
    if (config == chosen.config || did_not_fit) continue;
    if (attempt.short_of_memory) store_ = {};
    const auto trial = start(attempt, config, result);
    const Layer& layer = chosen.layer;
    const std::string kernel = text("{}/{}/{}/{}/{}", chosen.variant, config, name_of(layer.op),
                                    name_of(layer.pass), name_of(layer.dtype));
    const auto check = [&] { trial->check(attempt.effort); };
    if (checked_in_full_.insert(kernel).second) {
      check();
    } else if (bench_.spare_time().is_left()) {
      bench_.spare_time().spend(check);
    } else {
      trial->check_briefly();
    }
  }
  result = chosen;
}

void Harness::release_device_memory() {
  store_ = {};
  if (data_) data_->release_device_memory();
}

void Harness::forget() {
  store_ = {};
  data_.reset();
  evidence_ = {};
}

}  // namespace lb::harness
