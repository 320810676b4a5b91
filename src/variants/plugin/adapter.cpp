#include "variants/plugin/adapter.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/json/fields.hpp"
#include "core/result_json.hpp"
#include "core/text.hpp"

namespace lb::plugin {
namespace {

constexpr uint32_t kCoordLayouts = LB_COORDS | LB_GIVEN_COORDS;

PlanTraits traits_of(const Needs& needs, const Layer& layer) {
  const Dtype dtype = layer.dtype;
  const lb_plan& plan = needs.plan;
  PlanTraits traits{.workspace_bytes = plan.workspace_bytes,
                    .packed_bytes = plan.packed_bytes,
                    .packs = needs.packs,
                    .deterministic = plan.deterministic != 0,
                    .synchronises = plan.synchronises != 0,
                    .both_gradients = needs.both_gradients};
  Numerics& numerics = traits.numerics;
  if (plan.accumulator_bits != 0) numerics.accumulator_bits = plan.accumulator_bits;
  if ((plan.roundings & LB_ROUNDS_TAP_PARTIALS) != 0) numerics.tap_partials = output_element(dtype);
  if ((plan.roundings & LB_ROUNDS_RUNNING_TOTAL) != 0) numerics.running_total = output_element(dtype);
  if ((plan.roundings & LB_ROUNDS_DERIVED_OPERAND) != 0) numerics.derived_operand = input_element(dtype);
  if ((plan.roundings & LB_ROUNDS_WEIGHT_GRADIENT) != 0 && layer.pass == Pass::wgrad)
    numerics.weight_gradient = output_element(dtype);
  return traits;
}

size_t largest_map_bytes(const Problem& problem) {
  const int taps = problem.layer.window.taps();
  const int64_t table = std::max(taps, 4) * std::max(problem.rows_in(), problem.rows_out());
  return sizeof(int32_t) * std::max<int64_t>({table, 2 * problem.edges, taps + 1});
}

// All that a schedule may depend on.
std::string schedule_key(const PlanContext& context, const std::string& variant, const std::string& config,
                         const Needs& needs, const lb_call& call) {
  const Problem& problem = context.problem();
  Layer layer = problem.layer;
  if (needs.schedule_name) {
    layer = bare_layer(layer.op, layer.pass == Pass::one_shot ? Pass::one_shot : Pass::forward);
    layer.window = problem.layer.window;
    layer.support = problem.layer.support;
    layer.interpolation = problem.layer.interpolation;
  }
  const auto id_of = [](const SharedRows& rows) { return rows ? rows->id : 0; };
  const bool has_given_output = !layer.generates_rows() && layer.op != Op::voxelize;
  return text("{} {} {} {} {} {} {} {} {}", variant, needs.schedule_name.value_or("for " + config),
              json_line(layer), id_of(problem.input), has_given_output ? id_of(problem.output) : 0,
              static_cast<const void*>(call.points), needs.plan.maps, needs.plan.schedule_bytes,
              needs.plan.schedule_workspace_bytes);
}

void bind_operands(const Arrays& arrays, lb_call& call) {
  call.features = arrays.features.data;
  call.weights = arrays.weights.data;
  call.bias = arrays.bias.data;
  call.scales = arrays.scales.as<float>();
  call.offsets = arrays.offsets.as<float>();
  call.grad_output = arrays.grad_output.data;
  call.saved_output = arrays.saved_output.data;
  call.channel_scale = arrays.channel_scale.as<float>();
  call.channel_shift = arrays.channel_shift.as<float>();
  call.residual = arrays.residual.data;
  call.output = arrays.output.data;
  call.grad_features = arrays.grad_features.data;
  call.grad_weights = arrays.grad_weights.as<float>();
  call.grad_bias = arrays.grad_bias.as<float>();
  call.output_coords = arrays.output_coords.as<int32_t>();
  call.output_table = arrays.table.as<int32_t>();
  call.output_pair_starts = arrays.pair_starts.as<int32_t>();
  call.output_pairs = arrays.pairs.as<int32_t>();
  call.workspace = arrays.workspace.data;
  call.packed = arrays.packed.data;
}

class PluginPlan final : public Plan {
 public:
  PluginPlan(const Entry& entry, const Variant& variant, PlanContext& context, const std::string& config)
      : device_(context.device().info().kind),
        is_peer_(!variant.peer().empty()),
        needs_(entry.needs(context.problem(), context.device().info(), config)),
        maps_{.stream = context.device().stream()} {
    if (needs_.refusal) throw std::runtime_error("the plug-in's plan failed: " + *needs_.refusal);
    steps_ = entry.steps(context.problem(), context.device().info(), config);
    traits_ = traits_of(needs_, context.layer());
    bind_maps(context);
    const bool builds_schedule =
        needs_.schedules &&
        bind_schedule(context, schedule_key(context, variant.info().name, config, needs_, maps_));
    traits_.own_memory = steps_->start(maps_, builds_schedule);
    if ((needs_.plan.roundings & LB_ROUNDS_TF32_INPUTS) == 0) {
      for (const OperandSpec& input : inputs_of(context.problem())) {
        if (input.element == Element::tf32)
          rounded_.emplace(input.role, Buffer(context.device(), input.bytes()));
      }
    }
    if (needs_.packs && needs_.plan.maps != 0)
      no_map_.emplace(context.device(), largest_map_bytes(context.problem()));
  }

  void pack(const Arrays& arrays) override {
    lb_call call = bound(rounded(arrays, true));
    for (const int32_t** map : {&call.coords_in, &call.coords_out, &call.table, &call.reversed_table,
                                &call.pairs, &call.pair_starts}) {
      if (*map != nullptr) *map = no_map_ ? static_cast<const int32_t*>(no_map_->data()) : nullptr;
    }
    call.schedule = nullptr;
    call.points = nullptr;
    steps_->run(Step::pack, call);
  }
  void launch(const Arrays& arrays) override { steps_->run(Step::launch, bound(rounded(arrays, false))); }
  void launch_bare(const Arrays& arrays) override {
    if (!is_peer_) return launch(arrays);
    steps_->run(Step::launch_bare, bound(arrays));
  }
  Collector collector() override {
    const auto collect = steps_->collector();
    if (!collect) return {};
    return [this, collect](const Arrays& arrays) { collect(bound(arrays)); };
  }
  std::optional<double> executed_flop() override {
    return needs_.plan.executed_flop > 0 ? std::optional(needs_.plan.executed_flop) : std::nullopt;
  }

 private:
  // The very parts that the built-in variants share.
  void bind_maps(PlanContext& context) {
    const Layer& layer = context.layer();
    const auto wants = [&](uint32_t layouts) { return (needs_.plan.maps & layouts) != 0; };
    if (needs_.plan.maps == 0 && !context.problem().points && layer.op != Op::map) return;
    const latticebench::Sites sites = context.sites();
    maps_.points = sites.points.positions;
    maps_.point_batch = sites.points.batch;
    // Finding the rows and edges is a map variant's own work.
    if (wants(kCoordLayouts) || layer.op == Op::map) {
      maps_.coords_in = reinterpret_cast<const int32_t*>(sites.input.coords);
      maps_.coords_out = reinterpret_cast<const int32_t*>(sites.output.coords);
    }
    if (layer.op == Op::map) return;
    const latticebench::Layouts layouts = context.maps().layouts(
        layer, sites, {wants(LB_COORDS), wants(LB_TABLE), wants(LB_REVERSED_TABLE), wants(LB_PAIRS)});
    context.use(layouts.map);
    if (wants(LB_COORDS)) maps_.coords_out = reinterpret_cast<const int32_t*>(layouts.coords_out);
    maps_.table = layouts.table;
    maps_.reversed_table = layouts.reversed_table;
    maps_.pairs = layouts.pairs;
    maps_.pair_starts = layouts.pair_starts;
  }

  // Says whether it is yet to be built.
  bool bind_schedule(PlanContext& context, const std::string& key) {
    bool is_new = false;
    const latticebench::MapPart& schedule = context.use_schedule(key, [&] {
      latticebench::MapPart part{.name = "own schedule",
                                 .kept = {context.allocate(needs_.plan.schedule_bytes)},
                                 .scratch = {context.allocate(needs_.plan.schedule_workspace_bytes)},
                                 .waits = needs_.plan.schedule_synchronises != 0};
      maps_.schedule = part.kept.front().memory.get();
      maps_.workspace = part.scratch.front().memory.get();
      part.build = [steps = steps_, call = maps_](latticebench::Stream /*stream*/) {
        steps->run(Step::schedule, call);
      };
      is_new = true;
      return part;
    });
    maps_.schedule = schedule.kept.front().memory.get();
    return is_new;
  }

  // Rounds tf32 weights when packing and the other inputs when launching, at the same cost as in the library.
  Arrays rounded(Arrays arrays, bool packs) const {
    for (const auto& [role, copy] : rounded_) {
      if (packs == (role == Role::weights)) {
        round_to_tf32(device_, arrays[role].as<float>(), copy.bytes() / sizeof(float),
                      static_cast<float*>(copy.data()), static_cast<latticebench::Stream>(maps_.stream));
      }
      if (!packs || role == Role::weights) arrays[role] = copy.data();
    }
    return arrays;
  }

  lb_call bound(const Arrays& arrays) const {
    lb_call call = maps_;
    bind_operands(arrays, call);
    return call;
  }

  DeviceKind device_;
  bool is_peer_;
  Needs needs_;
  lb_call maps_;  // with no operand
  std::shared_ptr<Steps> steps_;
  std::map<Role, Buffer> rounded_;
  std::optional<Buffer> no_map_;  // poison that pack sees for every map, or it could build a schedule untimed
};

class PluginVariant final : public Variant {
 public:
  PluginVariant(std::shared_ptr<const Entry> entry, VariantInfo info, std::vector<std::string> configs,
                std::string peer)
      : Variant(std::move(info), std::move(peer)), entry_(std::move(entry)), configs_(std::move(configs)) {}

  std::vector<std::string> configs(const Problem& problem, const DeviceInfo& device) const override {
    std::vector<std::string> accepted = configs_;
    std::erase_if(accepted,
                  [&](const std::string& config) { return refusal(problem, device, config).has_value(); });
    return accepted;
  }

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& config) const override {
    return std::make_unique<PluginPlan>(*entry_, *this, context, config);
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& device) const override {
    return configs(problem, device).empty() ? refusal(problem, device, configs_.front()) : std::nullopt;
  }

 private:
  std::optional<std::string> refusal(const Problem& problem, const DeviceInfo& device,
                                     const std::string& config) const {
    const Needs needs = entry_->needs(problem, device, config);
    if (needs.refusal) return needs.refusal;
    const bool asks_for_edges = (needs.plan.maps & ~kCoordLayouts) != 0;
    if (problem.layer.op == Op::map && (asks_for_edges || needs.schedules))
      return "asks for a kernel map or a schedule, and a map variant starts from coordinates";
    if (!problem.layer.has_kernel_map() && asks_for_edges)
      return text("asks for a kernel map, which {} lacks", name_of(problem.layer.op));
    if ((needs.plan.maps & LB_PAIRS) == 0 || problem.edges <= latticebench::kMostPairs) return std::nullopt;
    return text("pair lists hold at most {} edges", latticebench::kMostPairs);
  }

  std::shared_ptr<const Entry> entry_;
  std::vector<std::string> configs_;
};

}  // namespace

std::shared_ptr<const Variant> make_variant(std::shared_ptr<const Entry> entry, VariantInfo info,
                                            std::vector<std::string> configs, std::string peer) {
  return std::make_shared<PluginVariant>(std::move(entry), std::move(info), std::move(configs),
                                         std::move(peer));
}

}  // namespace lb::plugin
