#include "runner/trial.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "runner/bytes.hpp"

namespace lb::runner {

using reference::Fill;

Trial::Trial(Bench& bench, CaseData& data, Evidence& evidence, ProductStore& store, const Problem& problem,
             const Variant& variant, const std::string& config)
    : bench_(&bench),
      data_(&data),
      evidence_(&evidence),
      plan_(bench.device(), store, problem, variant, config) {}

double Trial::brief_us() {
  FillData& real = load(Fill::real);
  const double median = time(Effort::brief()).median;
  check_guards(real);
  return median;
}

void Trial::complete(const Effort& effort, Result& result) {
  describe(result);
  if (effort.once) {
    checked_launch(load(Fill::real), result);
    return;
  }
  if (effort.check) {
    // An earlier variant may have scribbled on the shared products, and this one would get the blame.
    bench_->enter(config());
    plan_.build_products();
    FillData& exact = load(Fill::exact);
    checked_launch(exact, result);
    exact.uploaded().check_unchanged();
    if (exact.weakness()) result.reason = "weak check: " + *exact.weakness();
    result.error.reset();
  }

  FillData& real = load(Fill::real);
  const SharedOperands first = effort.check ? checked_launch(real, result) : nullptr;
  SharedOperands second;
  if (effort.time) {
    if (effort.costs) measure_costs(result);
    const Timing timing = time(effort);
    check_guards(real);
    if (effort.check) second = judge(real, "real fill, after timing", result);
    result.time_us = timing;
  } else if (effort.check) {
    second = checked_launch(real, result);
  }
  if (!effort.check) return;

  real.uploaded().check_unchanged();
  plan_.check_given_unchanged();
  if (plan_.traits().deterministic && !same_bits(*first, *second)) {
    throw WrongAnswer("claims to be deterministic, but two runs on the same inputs gave different bits");
  }
  if (real.weakness() && result.reason.empty()) result.reason = "weak check: " + *real.weakness();
}

FillData& Trial::load(Fill fill) {
  bench_->leave();
  FillData& data = data_->fill(fill, plan_.traits().numerics);
  *evidence_ = {data.inputs(), std::nullopt};
  const DeviceOperands& inputs = data.uploaded();
  bench_->enter(config());
  plan_.bind(inputs, data_->outputs());
  return data;
}

void Trial::poison() {
  data_->outputs().poison();
  plan_.poison();
}

void Trial::check_guards(FillData& fill) {
  bench_->leave();
  data_->outputs().check_guards();
  fill.uploaded().check_guards();
  plan_.check_guards();
}

SharedOperands Trial::checked_launch(FillData& fill, Result& result) {
  bench_->enter(config());
  poison();
  {
    const ProfilerRange range("launch");
    plan_.enqueue();
    bench_->device().synchronise();
  }
  check_guards(fill);
  return judge(fill, name_of(fill.fill()) + " fill", result);
}

SharedOperands Trial::judge(FillData& fill, const std::string& occasion, Result& result) {
  SharedOperands outputs = data_->download_outputs();
  const reference::Verdict verdict = fill.judge(outputs, plan_.traits().numerics);
  if (verdict.mismatch) {
    result.error = verdict.error;
    evidence_->voxel = verdict.voxel;
    fill.uploaded().check_unchanged();  // the likelier cause, if so
    throw WrongAnswer(text("{}: {}", occasion, *verdict.mismatch));
  }
  const ErrorSummary earlier = result.error.value_or(ErrorSummary{});
  result.error = {std::max(earlier.max_abs, verdict.error.max_abs),
                  std::max(earlier.bound_ratio, verdict.error.bound_ratio)};
  return outputs;
}

void Trial::describe(Result& result) const {
  result.config = config();
  result.deterministic = plan_.traits().deterministic;
  result.numerics = plan_.traits().numerics;
  result.synchronises = plan_.synchronises();
  result.network_synchronises = plan_.waits_for_host(/*with_products=*/true);
  result.workspace_bytes = static_cast<int64_t>(plan_.traits().workspace_bytes);
  result.packed_bytes = static_cast<int64_t>(plan_.traits().packed_bytes);
  result.schedule_bytes = 0;
  for (const auto& entry : plan_.products()) {
    for (const Buffer& buffer : entry->kept) result.schedule_bytes += static_cast<int64_t>(buffer.bytes());
  }
}

void Trial::measure_costs(Result& result) {
  const ProfilerRange range("costs");
  bench_->enter(config());
  for (const auto& entry : plan_.products()) {
    const double microseconds = bench_->build_us(*entry);
    result.schedule_parts_us[entry->name] += microseconds;
    result.shared_products_us[entry->id] = microseconds;
    // A one_shot time leaves nothing out.
    if (result.layer.pass != Pass::one_shot) result.schedule_us += microseconds;
  }
  if (plan_.traits().packed_bytes > 0) {
    result.pack_us = bench_->time([&] { plan_.pack(); }, false, Effort::brief()).median;
  }
  result.executed_flop = plan_.executed_flop().value_or(result.useful_flop);
}

Timing Trial::time(const Effort& effort) {
  const ProfilerRange range("timing");
  bench_->enter(config());
  // With poison after the warm-up, only the timed launches themselves can make the output right again.
  return bench_->time([&] { plan_.enqueue(); }, plan_.synchronises(), effort, [&] { poison(); });
}

}  // namespace lb::runner
