#include "harness/trial.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::harness {
namespace {

using reference::Fill;

constexpr int kFewestAccumulatorBits = 11;  // fp16's

// Each of the exact and the real fill gets half of the launches, which finds a fault that both show. In spare
// time each gets them all, for a fault that only one shows.
void launch_many_times(LoadedPlan& loaded, int launches, SpareTime& spare) {
  int done = std::max(1, launches / 2);
  loaded.launch_again(done);
  for (; done + 2 <= launches && spare.is_left(); done += 2) spare.spend([&] { loaded.launch_again(2); });
}

int64_t bytes_of(const std::vector<Buffer*>& buffers) {
  int64_t bytes = 0;
  for (const Buffer* buffer : buffers) bytes += static_cast<int64_t>(buffer->bytes());
  return bytes;
}

}  // namespace

Trial::Trial(Bench& bench, CaseData& data, Evidence& evidence, ProductStore& store, const Problem& problem,
             const Variant& variant, const std::string& config)
    : bench_(&bench),
      data_(&data),
      evidence_(&evidence),
      plan_(bench.device(), store, problem, variant, config) {}

double Trial::brief_us() {
  LoadedPlan real = load(Fill::real);
  const double median = real.time(Effort::brief()).median;
  real.finish();
  return median;
}

void Trial::complete(const Effort& effort, Result& result) {
  const bool checks = effort.check && !effort.once;
  const bool has_costs = effort.time && effort.costs;
  if (checks) launch_on_other_fills();
  if (has_costs) measure_map_costs(effort, result);

  LoadedPlan real = load(Fill::real, [&] {
    if (has_costs && plan_.traits().packs) measure_packing(effort, result);
  });
  // Before the many launches, which would lower a GPU's clock, and while the real fill is as new to the
  // variant as the unchecked inputs around it.
  if (effort.time) result.time_us = real.time(effort);
  if (has_costs && bench_->meters_activity()) result.activity = real.activity();
  if (effort.once) real.launch_directly();
  if (checks) check_real_fill(real, effort);
  if (effort.check) result.error = real.error();
  real.finish();
  if (!checks) return;
  check_exact_fill(effort);
  result.reason = weakness();
}

void Trial::check(const Effort& effort) {
  launch_on_other_fills();
  LoadedPlan real = load(Fill::real);
  check_real_fill(real, effort);
  real.finish();
  check_exact_fill(effort);
}

void Trial::check_briefly() {
  launch_on_other_fills();
  LoadedPlan real = load(Fill::real);
  real.launch_after_decoy(/*spoil_leftovers=*/false);
  real.finish();
}

LoadedPlan Trial::load(Fill fill, const std::function<void()>& after_packing) {
  return {*bench_, *data_, plan_, fill, *evidence_, after_packing};
}

// A plain mistake shows here, where it is easiest to name.
void Trial::launch_on_other_fills() {
  for (const Fill fill : data_->fills()) {
    if (fill == Fill::real) continue;
    LoadedPlan loaded = load(fill);
    loaded.launch_directly();
    loaded.finish();
  }
}

void Trial::check_exact_fill(const Effort& effort) {
  LoadedPlan exact = load(Fill::exact);
  launch_many_times(exact, effort.launches, bench_->spare_time());
  exact.finish();
}

void Trial::check_real_fill(LoadedPlan& real, const Effort& effort) const {
  // First, so that whatever a variant keeps from its first launch on these weights is the decoy's.
  for (const bool spoil_leftovers : {false, true}) real.launch_after_decoy(spoil_leftovers);
  launch_many_times(real, effort.launches, bench_->spare_time());
  for (const int launches : {2, 3}) real.launch_back_to_back(launches);
  // An audited sample shows only its last launch. Runs of other lengths show the rest.
  constexpr int kRuns = 8;
  const int longest = real.launches_per_sample();
  for (int run = 0; run < kRuns && longest > 4; ++run) {
    real.launch_back_to_back(static_cast<int>(bench_->chance().integer(4, longest)));
  }
}

std::string Trial::weakness() {
  for (const Fill fill : data_->fills()) {
    if (const auto& weakness = data_->fill(fill, plan_.traits().numerics).weakness())
      return "weak check: " + *weakness;
  }
  return "";
}

void Trial::describe(Result& result) const {
  result.config = config();
  result.deterministic = plan_.traits().deterministic;
  result.numerics = plan_.traits().numerics;
  result.both_gradients = plan_.traits().both_gradients;
  result.synchronises = plan_.synchronises();
  result.network_synchronises = plan_.waits_for_host(/*with_products=*/true);
  const OwnMemory& own = plan_.traits().own_memory;
  result.workspace_bytes = own.workspace + static_cast<int64_t>(plan_.traits().workspace_bytes);
  result.packed_bytes = own.packed + static_cast<int64_t>(plan_.traits().packed_bytes);
  result.schedule_bytes = own.schedule;
  result.schedule_scratch_bytes = 0;
  for (const auto& entry : plan_.products()) {
    result.schedule_bytes += bytes_of(entry->kept);
    *result.schedule_scratch_bytes += bytes_of(entry->scratch);
  }
  const int bits = result.numerics.accumulator_bits;
  if (bits < kFewestAccumulatorBits) {
    throw WrongAnswer(
        text("declares an accumulator of {} bits, and with fewer than {} no output can be checked", bits,
             kFewestAccumulatorBits));
  }
}

void Trial::measure_map_costs(const Effort& effort, Result& result) {
  const ProfilerRange range("costs");
  bench_->enter(config());
  for (const auto& entry : plan_.products()) {
    const double microseconds = bench_->build_us(*entry, effort);
    result.schedule_parts_us[entry->name()] += microseconds;
    result.shared_products_us[entry->id] = microseconds;
    // A one_shot time leaves nothing out.
    if (result.layer.pass != Pass::one_shot) result.schedule_us += microseconds;
  }
  result.executed_flop = plan_.executed_flop().value_or(result.useful_flop);
}

void Trial::measure_packing(const Effort& effort, Result& result) {
  const ProfilerRange range("costs");
  const TimedWork packing{[&] { plan_.pack(); }};
  result.pack_us = bench_->cost_us(packing, effort, [&] { plan_.poison_packed(); });
  if (bench_->meters_activity()) result.pack_activity_us = bench_->activity(packing).gpu_us;
}

}  // namespace lb::harness
