#include "variants/plugin/adapter.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/text.hpp"

namespace lb::plugin {
namespace {

lb_problem describe(const Problem& problem, const DeviceInfo& device) {
  const Layer& layer = problem.layer;
  const int weight_bits = layer.weights == Quantisation::i8 ? 8 : 4;
  lb_problem described{.op = name_of(layer.op).c_str(),
                       .pass = name_of(layer.pass).c_str(),
                       .dtype = name_of(layer.dtype).c_str(),
                       .support = name_of(layer.support).c_str(),
                       .taps = layer.window.taps(),
                       .channels_in = layer.channels_in,
                       .channels_out = layer.channels_out,
                       .groups = layer.groups,
                       .bias = static_cast<int32_t>(layer.bias),
                       .relu = static_cast<int32_t>(layer.relu),
                       .normalized = static_cast<int32_t>(layer.normalises()),
                       .weight_bits = layer.weights == Quantisation::none ? 0 : weight_bits,
                       .weight_group = layer.weight_group,
                       .rows_in = problem.rows_in(),
                       .rows_out = problem.rows_out(),
                       .edges = problem.edges,
                       .batches = problem.input->batches,
                       .compute_capability = device.compute_capability,
                       .processors = device.processors};
  for (int axis = 0; axis < 3; ++axis) {
    described.kernel[axis] = layer.window.kernel[axis];
    described.stride[axis] = layer.window.stride[axis];
    described.padding[axis] = layer.window.padding[axis];
    described.dilation[axis] = layer.window.dilation[axis];
  }
  return described;
}

PlanTraits traits_of(const lb_plan& plan, Dtype dtype) {
  PlanTraits traits{plan.workspace_bytes, plan.packed_bytes, plan.deterministic != 0, plan.synchronises != 0};
  Numerics& numerics = traits.numerics;
  if (plan.accumulator_bits != 0) numerics.accumulator_bits = plan.accumulator_bits;
  if ((plan.roundings & LB_ROUNDS_TAP_PARTIALS) != 0) numerics.tap_partials = output_element(dtype);
  if ((plan.roundings & LB_ROUNDS_RUNNING_TOTAL) != 0) numerics.running_total = output_element(dtype);
  if ((plan.roundings & LB_ROUNDS_DERIVED_OPERAND) != 0) numerics.derived_operand = input_element(dtype);
  return traits;
}

size_t largest_map_bytes(const lb_problem& problem) {
  const int64_t table = std::max(problem.taps, 4) * std::max(problem.rows_in, problem.rows_out);
  return sizeof(int32_t) * std::max<int64_t>({table, 2 * problem.edges, problem.taps + 1});
}

void require(const char* step, const char* failure) {
  if (failure != nullptr) throw std::runtime_error(text("the plug-in's {} failed: {}", step, failure));
}

class PluginPlan final : public Plan {
 public:
  PluginPlan(const lb_variant& entry, PlanContext& context, std::string config)
      : entry_(&entry),
        device_(context.device().info().kind),
        problem_(describe(context.problem(), context.device().info())),
        config_(std::move(config)),
        call_{.problem = &problem_, .config = config_.c_str(), .stream = context.device().stream()} {
    require("plan", entry.plan(&problem_, call_.config, &plan_));
    traits_ = traits_of(plan_, context.layer().dtype);
    bind_maps(context);
    if ((plan_.roundings & LB_ROUNDS_TF32_INPUTS) == 0) {
      for (const OperandSpec& input : inputs_of(context.problem())) {
        if (input.element == Element::tf32)
          rounded_.emplace(input.role, Buffer(context.device(), input.bytes()));
      }
    }
    if (entry.pack != nullptr && plan_.maps != 0)
      no_map_.emplace(context.device(), largest_map_bytes(problem_));
  }

  void pack(const Arrays& arrays) override {
    lb_call call = bound(arrays, true);
    if (entry_->pack == nullptr) return;
    for (const int32_t** map : {&call.coords_in, &call.coords_out, &call.table, &call.reversed_table,
                                &call.pairs, &call.pair_starts}) {
      if (*map != nullptr && no_map_) *map = static_cast<const int32_t*>(no_map_->data());
    }
    require("pack", entry_->pack(&call));
  }
  void launch(const Arrays& arrays) override { require("launch", entry_->launch(&bound(arrays, false))); }
  std::optional<double> executed_flop() override {
    return plan_.executed_flop > 0 ? std::optional(plan_.executed_flop) : std::nullopt;
  }

 private:
  // The very parts that the built-in variants share.
  void bind_maps(PlanContext& context) {
    if (plan_.maps == 0) return;
    const auto wants = [&](uint32_t layout) { return (plan_.maps & layout) != 0; };
    const latticebench::Layouts layouts = context.maps().layouts(
        context.layer(), context.sites(),
        {wants(LB_COORDS), wants(LB_TABLE), wants(LB_REVERSED_TABLE), wants(LB_PAIRS)});
    context.use(layouts.map);
    call_.coords_in = reinterpret_cast<const int32_t*>(layouts.coords_in);
    call_.coords_out = reinterpret_cast<const int32_t*>(layouts.coords_out);
    call_.table = layouts.table;
    call_.reversed_table = layouts.reversed_table;
    call_.pairs = layouts.pairs;
    call_.pair_starts = layouts.pair_starts;
  }

  // Rounds tf32 weights when packing and the other inputs when launching, at the same cost as in the library.
  const lb_call& bound(Arrays arrays, bool packs) {
    for (const auto& [role, copy] : rounded_) {
      if (packs == (role == Role::weights)) {
        round_to_tf32(device_, arrays[role].as<float>(), copy.bytes() / sizeof(float),
                      static_cast<float*>(copy.data()), static_cast<latticebench::Stream>(call_.stream));
      }
      if (!packs || role == Role::weights) arrays[role] = copy.data();
    }
    call_.features = arrays.features.data;
    call_.weights = arrays.weights.data;
    call_.bias = arrays.bias.data;
    call_.scales = arrays.scales.as<float>();
    call_.offsets = arrays.offsets.as<float>();
    call_.grad_output = arrays.grad_output.data;
    call_.saved_output = arrays.saved_output.data;
    call_.output = arrays.output.data;
    call_.grad_features = arrays.grad_features.data;
    call_.grad_weights = arrays.grad_weights.as<float>();
    call_.grad_bias = arrays.grad_bias.as<float>();
    call_.workspace = arrays.workspace.data;
    call_.packed = arrays.packed.data;
    return call_;
  }

  const lb_variant* entry_;
  DeviceKind device_;
  lb_problem problem_;
  std::string config_;
  lb_plan plan_{};
  lb_call call_;
  std::map<Role, Buffer> rounded_;
  std::optional<Buffer> no_map_;  // poison that pack sees for every map, or it could build a schedule untimed
};

class PluginVariant final : public Variant {
 public:
  PluginVariant(const lb_variant& entry, VariantInfo info, std::vector<std::string> configs)
      : Variant(std::move(info)), entry_(&entry), configs_(std::move(configs)) {}

  std::vector<std::string> configs(const Problem& problem, const DeviceInfo& device) const override {
    std::vector<std::string> accepted = configs_;
    std::erase_if(accepted,
                  [&](const std::string& config) { return refusal(problem, device, config).has_value(); });
    return accepted;
  }

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& config) const override {
    return std::make_unique<PluginPlan>(*entry_, context, config);
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& device) const override {
    return configs(problem, device).empty() ? refusal(problem, device, configs_.front()) : std::nullopt;
  }

 private:
  std::optional<std::string> refusal(const Problem& problem, const DeviceInfo& device,
                                     const std::string& config) const {
    const lb_problem described = describe(problem, device);
    lb_plan plan{};
    if (const char* reason = entry_->plan(&described, config.c_str(), &plan)) return reason;
    if (!problem.layer.has_kernel_map() && (plan.maps & ~uint32_t{LB_COORDS}) != 0) {
      return "asks for a kernel map, which a global pool lacks";
    }
    if ((plan.maps & LB_PAIRS) == 0 || problem.edges <= latticebench::kMostPairs) return std::nullopt;
    return text("pair lists hold at most {} edges", latticebench::kMostPairs);
  }

  const lb_variant* entry_;
  std::vector<std::string> configs_;
};

}  // namespace

std::shared_ptr<const Variant> make_variant(const lb_variant& entry, VariantInfo info,
                                            std::vector<std::string> configs) {
  return std::make_shared<PluginVariant>(entry, std::move(info), std::move(configs));
}

}  // namespace lb::plugin
