#include "variants/plugin/adapter.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/text.hpp"
#include "variants/cpu/products.hpp"

namespace lb::plugin {
namespace {

lb_problem describe(const Problem& problem, const DeviceInfo& device) {
  const Layer& layer = problem.layer;
  const int weight_bits = layer.weights == Quantisation::int8 ? 8 : 4;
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
        problem_(describe(context.problem(), context.device().info())),
        config_(std::move(config)),
        call_{.problem = &problem_, .config = config_.c_str(), .stream = context.device().stream()} {
    require("plan", entry.plan(&problem_, call_.config, &plan_));
    traits_ = traits_of(plan_, context.layer().dtype);
    if (context.device().info().kind == DeviceKind::cpu) bind_cpu_maps(context, plan_.maps, call_);
#ifdef LATTICEBENCH_HAS_CUDA
    if (context.device().info().kind == DeviceKind::cuda) bind_cuda_maps(context, plan_.maps, call_);
#endif
    if (entry.pack != nullptr && plan_.maps != 0)
      no_map_.emplace(context.device(), largest_map_bytes(problem_));
  }

  void pack(const Buffers& buffers) override {
    if (entry_->pack == nullptr) return;
    lb_call call = bound(buffers);
    for (const int32_t** map : {&call.coords_in, &call.coords_out, &call.table, &call.reversed_table,
                                &call.pairs, &call.pair_starts}) {
      if (*map != nullptr && no_map_) *map = static_cast<const int32_t*>(no_map_->data());
    }
    require("pack", entry_->pack(&call));
  }
  void launch(const Buffers& buffers) override { require("launch", entry_->launch(&bound(buffers))); }
  std::optional<double> executed_flop() override {
    return plan_.executed_flop > 0 ? std::optional(plan_.executed_flop) : std::nullopt;
  }

 private:
  const lb_call& bound(const Buffers& buffers) {
    call_.features = buffers.get(Role::features);
    call_.weights = buffers.get(Role::weights);
    call_.bias = buffers.get(Role::bias);
    call_.scales = buffers.get<float>(Role::scales);
    call_.offsets = buffers.get<float>(Role::offsets);
    call_.grad_output = buffers.get(Role::grad_output);
    call_.saved_output = buffers.get(Role::saved_output);
    call_.output = buffers.get(Role::output);
    call_.grad_features = buffers.get(Role::grad_features);
    call_.grad_weights = buffers.get<float>(Role::grad_weights);
    call_.grad_bias = buffers.get<float>(Role::grad_bias);
    call_.workspace = buffers.workspace;
    call_.packed = buffers.packed;
    return call_;
  }

  const lb_variant* entry_;
  lb_problem problem_;
  std::string config_;
  lb_plan plan_{};
  lb_call call_;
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
    return (plan.maps & LB_PAIRS) != 0 ? cpu::pair_list_obstacle(problem) : std::nullopt;
  }

  const lb_variant* entry_;
  std::vector<std::string> configs_;
};

}  // namespace

std::shared_ptr<const Variant> make_variant(const lb_variant& entry, VariantInfo info,
                                            std::vector<std::string> configs) {
  return std::make_shared<PluginVariant>(entry, std::move(info), std::move(configs));
}

void bind_cpu_maps(PlanContext& context, uint32_t maps, lb_call& call) {
  if ((maps & LB_COORDS) != 0) {
    call.coords_in =
        reinterpret_cast<const int32_t*>(cpu::given_rows(context, context.problem().input).data());
    call.coords_out = reinterpret_cast<const int32_t*>(cpu::output_rows(context).data());
  }
  if ((maps & LB_TABLE) != 0) call.table = cpu::neighbour_table(context, cpu::Direction::gather).entries;
  if ((maps & LB_REVERSED_TABLE) != 0) {
    call.reversed_table = cpu::neighbour_table(context, cpu::Direction::reversed).entries;
  }
  if ((maps & LB_PAIRS) != 0) {
    const cpu::PairLists lists = cpu::pair_lists(context);
    call.pairs = reinterpret_cast<const int32_t*>(lists.pairs);
    call.pair_starts = lists.starts;
  }
}

}  // namespace lb::plugin
