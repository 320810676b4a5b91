#pragma once

#include <memory>
#include <string>

#include "harness/device_operands.hpp"
#include "variants/variant.hpp"

namespace lb::harness {

// A plan with its map products, workspace and packed weights. Several can be alive on one store.
class ReadyPlan {
 public:
  // The variant must support the problem and have the configuration.
  ReadyPlan(Device& device, ProductStore& store, const Problem& problem, const Variant& variant,
            const std::string& config);

  const std::string& config() const { return config_; }
  const PlanTraits& traits() const { return plan_->traits(); }
  const std::vector<std::shared_ptr<ProductEntry>>& products() const { return context_->used_products(); }
  const latticebench::Map& library_map() const { return context_->library_map(); }
  bool is_one_shot() const { return context_->layer().pass == Pass::one_shot; }
  // Whether enqueue() waits for the host.
  bool synchronises() const { return waits_for_host(is_one_shot()); }
  // Whether launch() does or, if they are built too, one of the products.
  bool waits_for_host(bool with_products) const;
  std::optional<double> executed_flop() { return plan_->executed_flop(); }

  // Points the plan at these operands, which must outlive its launches, and packs the weights.
  void bind(const DeviceOperands& inputs, const DeviceOperands& outputs);
  Arrays& arrays() { return arrays_; }
  void pack() { plan_->pack(arrays_); }
  void build_products();
  void launch() { plan_->launch(arrays_); }
  // The work that time_us measures: the launch, after build_products() in a one_shot pass.
  void enqueue();
  // The same, as another library's own callers would see it. Its results cannot be checked.
  void enqueue_bare();
  // Makes the outputs hold the results of the latest launch, which must have ended.
  void collect() { collect_with(plan_->collector()); }
  // Right after launches are recorded: what does that after each replay.
  std::function<void()> replay_collector();

  // Poisons all that enqueue() must not rely on: the workspace and, in a one_shot pass, the products.
  void poison();
  void poison_packed() { packed_.poison(); }
  const Buffer& workspace() const { return workspace_; }

  // What a launch may read and must leave as it was, beside its operands.
  NamedBuffers given() const;
  NamedBuffers maps() const;
  NamedBuffers packed() const { return {{"packed weights", &packed_}}; }
  // Those and the scratch memory.
  NamedBuffers all_buffers() const;

 private:
  void collect_with(const Collector& collector) const;

  std::string config_;
  std::unique_ptr<PlanContext> context_;
  std::unique_ptr<Plan> plan_;
  Buffer workspace_;
  Buffer packed_;
  Arrays arrays_;
};

struct Applied {
  Operands outputs;
  Numerics numerics;
};

// Launches one plan once on the caller's inputs, with poison and guard bands. Throws WrongAnswer if it
// writes outside its buffers or changes an input.
Applied run_once(Device& device, const Problem& problem, const Variant& variant, const std::string& config,
                 const Operands& inputs);

}  // namespace lb::harness
