#include "runner/ready_plan.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "runner/bytes.hpp"

namespace lb::runner {

ReadyPlan::ReadyPlan(Device& device, ProductStore& store, const Problem& problem, const Variant& variant,
                     const std::string& config)
    : config_(config),
      context_(std::make_unique<PlanContext>(device, store, problem)),
      plan_(variant.plan(*context_, config)),
      workspace_(device, plan_->traits().workspace_bytes),
      packed_(device, plan_->traits().packed_bytes) {
  buffers_.workspace = workspace_.data();
  buffers_.packed = packed_.data();
}

bool ReadyPlan::waits_for_host(bool with_products) const {
  const auto waits = [](const auto& entry) { return entry->product->synchronises(); };
  return traits().synchronises || (with_products && std::ranges::any_of(products(), waits));
}

void ReadyPlan::bind(const DeviceOperands& inputs, const DeviceOperands& outputs) {
  inputs.bind(buffers_);
  outputs.bind(buffers_);
  packed_.poison();
  const ProfilerRange range("pack");
  pack();
}

void ReadyPlan::build_products() {
  for (const auto& entry : products()) entry->product->build();
}

void ReadyPlan::enqueue() {
  if (is_one_shot()) build_products();
  launch();
}

void ReadyPlan::poison() {
  workspace_.poison();
  if (!is_one_shot()) return;
  for (const auto& entry : products()) {
    for (Buffer& buffer : entry->kept) buffer.poison();
    for (Buffer& buffer : entry->scratch) buffer.poison();
  }
}

void ReadyPlan::check_guards() const {
  check_guard_bands(workspace_, "workspace");
  check_guard_bands(packed_, "packed weights");
  for (const auto& entry : products()) {
    for (const Buffer& buffer : entry->kept) check_guard_bands(buffer, "map product " + entry->name);
    for (const Buffer& buffer : entry->scratch) check_guard_bands(buffer, "scratch memory of " + entry->name);
  }
  for (const auto& entry : context_->used_given()) check_guard_bands(entry->buffer, entry->name);
}

void ReadyPlan::check_given_unchanged() const {
  for (const auto& entry : context_->used_given()) {
    if (!buffer_holds(entry->buffer, entry->host.get())) {
      throw WrongAnswer(text("the given {} were changed", entry->name));
    }
  }
}

Applied run_once(Device& device, const Problem& problem, const Variant& variant, const std::string& config,
                 const Operands& inputs) {
  ProductStore store;
  const DeviceOperands uploaded(device, inputs);
  const DeviceOperands outputs(device, outputs_of(problem));
  ReadyPlan plan(device, store, problem, variant, config);
  plan.bind(uploaded, outputs);
  plan.poison();
  {
    const ProfilerRange range("launch");
    plan.enqueue();
    device.synchronise();
  }
  outputs.check_guards();
  uploaded.check_guards();
  plan.check_guards();
  uploaded.check_unchanged();
  plan.check_given_unchanged();
  Applied applied{{}, plan.traits().numerics};
  outputs.download(applied.outputs);
  return applied;
}

}  // namespace lb::runner
