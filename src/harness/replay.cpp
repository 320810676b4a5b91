#include <algorithm>
#include <deque>
#include <new>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "harness/harness.hpp"
#include "harness/sliding_work.hpp"
#include "reference/check.hpp"

namespace lb::harness {
namespace {

// A step with operands of its own.
struct LiveStep {
  LiveStep(Device& device, ProductStore& store, const Harness::Step& step, const Operands& host_inputs)
      : inputs(device, host_inputs),
        tape(device, step.posed.problem.layer, host_inputs, inputs),
        outputs(device, outputs_of(step.posed.problem)),
        plan(device, store, step.posed.problem, *step.variant, step.config) {
    plan.bind(inputs, outputs);
  }

  DeviceOperands inputs;
  Tape tape;
  DeviceOperands outputs;
  ReadyPlan plan;
  std::vector<ProductEntry*> new_products;  // that no earlier step uses
};

void enqueue_steps(std::deque<LiveStep>& steps, const ReplayOptions& options) {
  for (LiveStep& step : steps) {
    if (options.maps) {
      for (ProductEntry* entry : step.new_products) entry->build();
    }
    if (options.packing) step.plan.pack();
    step.plan.launch();
  }
}

Replay time_steps(Bench& bench, std::deque<LiveStep>& steps, const ReplayOptions& options) {
  Replay replay;
  std::set<ProductEntry*> seen;
  std::vector<SlidingWork::Part> parts;
  bool synchronises = false;
  for (LiveStep& step : steps) {
    bench.enter(step.plan.config());
    parts.push_back({&step.plan, &step.tape, &step.outputs});
    double& maps_us = replay.new_maps_us.emplace_back(0);
    synchronises |= step.plan.waits_for_host(options.maps);
    for (const auto& entry : step.plan.products()) {
      if (!seen.insert(entry.get()).second) continue;
      step.new_products.push_back(entry.get());
      maps_us += bench.build_us(*entry);
    }
  }
  const ProfilerRange range("replay");
  replay.time_us = SlidingWork(
                       bench, parts, [&] { enqueue_steps(steps, options); }, synchronises)
                       .time(options.effort);
  bench.leave();
  for (const LiveStep& step : steps) {
    check_guard_bands(joined({step.outputs.named(), step.tape.stages(), step.plan.all_buffers()}));
  }
  return replay;
}

}  // namespace

Replay Harness::replay(const std::vector<Step>& steps, const ReplayOptions& options) {
  data_.reset();
  Replay failed;
  try {
    std::deque<LiveStep> live;
    for (const Step& step : steps) {
      const DeviceInfo& device = bench_.device().info();
      const Problem& problem = step.posed.problem;
      const std::string& name = step.variant->info().name;
      if (const auto reason = step.variant->why_unsupported(problem, device)) {
        return {Status::unsupported, text("{} {}", name, *reason)};
      }
      if (std::ranges::count(step.variant->configs(problem, device), step.config) == 0) {
        return {Status::unsupported, text("{} has no configuration {}", name, step.config)};
      }
      bench_.leave();
      const Operands inputs = reference::make_fill(step.posed, reference::Fill::real, {}, seed_);
      bench_.enter(step.config);
      live.emplace_back(bench_.device(), store_, step, inputs);
    }
    return time_steps(bench_, live, options);
  } catch (const WrongAnswer& finding) {
    failed = {Status::wrong, finding.what()};
  } catch (const VariantFailure& failure) {
    failed = {Status::crashed, failure.what()};
  } catch (const OutOfMemory& shortage) {
    failed = {Status::out_of_memory, shortage.what()};
  } catch (const std::bad_alloc&) {
    failed = {Status::out_of_memory, "out of host memory"};
  }
  forget();
  return failed;
}

}  // namespace lb::harness
