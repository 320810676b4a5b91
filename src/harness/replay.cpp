#include <algorithm>
#include <deque>
#include <latticebench/map_build.hpp>
#include <new>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "harness/case_data.hpp"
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
  std::vector<ProductEntry*> own_products;  // of a plug-in, that no earlier step uses
};

void enqueue_steps(std::deque<LiveStep>& steps, latticebench::MapBuild& build, latticebench::Stream stream,
                   const ReplayOptions& options) {
  build.start(stream);
  for (size_t index = 0; index < steps.size(); ++index) {
    LiveStep& step = steps[index];
    if (options.packing) step.plan.pack();
    build.await(index, stream);
    if (options.maps) {
      for (ProductEntry* entry : step.own_products) entry->build();
    }
    step.plan.launch();
  }
}

Replay time_steps(Bench& bench, std::deque<LiveStep>& steps, const ReplayOptions& options) {
  Replay replay;
  const int disturbances = bench.disturbances();
  std::set<ProductEntry*> seen;
  std::vector<SlidingWork::Part> parts;
  std::vector<latticebench::Map> maps;
  bool synchronises = false;
  for (LiveStep& step : steps) {
    bench.enter(step.plan.config());
    parts.push_back({&step.plan, &step.tape, &step.outputs});
    maps.push_back(options.maps ? step.plan.library_map() : latticebench::Map{});
    double& maps_us = replay.new_maps_us.emplace_back(0);
    synchronises |= step.plan.waits_for_host(options.maps);
    for (const auto& entry : step.plan.products()) {
      if (!seen.insert(entry.get()).second) continue;
      if (std::ranges::count(step.plan.library_map(), entry->part) == 0)
        step.own_products.push_back(entry.get());
      maps_us += bench.build_us(*entry, options.effort);
    }
  }
  latticebench::MapBuild build(maps, bench.device().info().kind);
  const auto stream = static_cast<latticebench::Stream>(bench.device().stream());
  const ProfilerRange range("replay");
  replay.time_us = SlidingWork(
                       bench, parts, [&] { enqueue_steps(steps, build, stream, options); }, synchronises)
                       .time(options.effort);
  replay.disturbed = bench.disturbances() > disturbances;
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
