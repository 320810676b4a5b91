#include "harness/ready_plan.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::harness {

ReadyPlan::ReadyPlan(Device& device, ProductStore& store, const Problem& problem, const Variant& variant,
                     const std::string& config)
    : config_(config),
      context_(std::make_unique<PlanContext>(device, store, problem)),
      plan_(variant.plan(*context_, config)),
      workspace_(device, plan_->traits().workspace_bytes),
      packed_(device, plan_->traits().packed_bytes) {
  arrays_.workspace = {workspace_.data(), workspace_.bytes()};
  arrays_.packed = {packed_.data(), packed_.bytes()};
}

bool ReadyPlan::waits_for_host(bool with_products) const {
  const auto waits = [](const auto& entry) { return entry->part->waits; };
  return traits().synchronises || (with_products && std::ranges::any_of(products(), waits));
}

void ReadyPlan::bind(const DeviceOperands& inputs, const DeviceOperands& outputs) {
  inputs.bind(arrays_);
  outputs.bind(arrays_);
  packed_.poison();
  const ProfilerRange range("pack");
  pack();
}

void ReadyPlan::build_products() {
  for (const auto& entry : products()) entry->build();
}

void ReadyPlan::enqueue() {
  if (is_one_shot()) build_products();
  launch();
}

void ReadyPlan::enqueue_bare() {
  if (is_one_shot()) build_products();
  plan_->launch_bare(arrays_);
}

std::function<void()> ReadyPlan::replay_collector() {
  // Only a graph writes to the same memory each time.
  if (synchronises() || context_->device().info().kind == DeviceKind::cpu) return [this] { collect(); };
  return [this, collector = plan_->collector()] { collect_with(collector); };
}

void ReadyPlan::collect_with(const Collector& collector) const {
  if (collector) collector(arrays_);
}

void ReadyPlan::poison() {
  workspace_.poison();
  if (!is_one_shot()) return;
  for (const auto& entry : products()) {
    for (Buffer* buffer : entry->kept) buffer->poison();
    for (Buffer* buffer : entry->scratch) buffer->poison();
  }
}

NamedBuffers ReadyPlan::given() const {
  NamedBuffers buffers;
  for (const auto& entry : context_->used_given()) buffers.push_back({entry->name, &entry->buffer});
  return buffers;
}

NamedBuffers ReadyPlan::maps() const {
  NamedBuffers buffers;
  for (const auto& entry : products()) {
    for (const Buffer* buffer : entry->kept) buffers.push_back({"map product " + entry->name(), buffer});
  }
  return buffers;
}

NamedBuffers ReadyPlan::all_buffers() const {
  NamedBuffers scratch{{"workspace", &workspace_}};
  for (const auto& entry : products()) {
    for (const Buffer* buffer : entry->scratch)
      scratch.push_back({"scratch memory of " + entry->name(), buffer});
  }
  return joined({scratch, packed(), maps(), given()});
}

Applied run_once(Device& device, const Problem& problem, const Variant& variant, const std::string& config,
                 const Operands& inputs) {
  ProductStore store;
  const DeviceOperands uploaded(device, inputs);
  const DeviceOperands outputs(device, outputs_of(problem));
  ReadyPlan plan(device, store, problem, variant, config);
  plan.bind(uploaded, outputs);
  Seal seal(device);
  seal.add(joined({uploaded.named(), plan.given()}));
  plan.poison();
  device.synchronise();
  {
    const ProfilerRange range("launch");
    plan.enqueue();
    device.synchronise();
  }
  plan.collect();
  check_guard_bands(joined({outputs.named(), uploaded.named(), plan.all_buffers()}));
  seal.check();
  Applied applied{{}, plan.traits().numerics};
  outputs.download(applied.outputs);
  return applied;
}

}  // namespace lb::harness
