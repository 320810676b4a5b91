#include <algorithm>
#include <latticebench/conv.hpp>
#include <mutex>

#include "kernels/choice/rule.hpp"
#include "kernels/parameters/transfer.hpp"

namespace latticebench {

using namespace kernels;  // NOLINT(google-build-using-namespace): this file is their public face

namespace {

// Tensor cores would cut the low bits off, and other kernels keep them, so every family gets rounded copies.
void round_tf32_inputs(Call& call) {
  for (const Role role : {Role::weights, Role::features, Role::grad_output}) {
    const std::optional<ArrayShape> shape = call.task.shape(role);
    if (!shape || shape->element != Element::tf32) continue;
    const bool is_packed = role == Role::weights;
    auto* rounded = (is_packed ? call.packed : call.workspace).take<float>(shape->count());
    if (is_packed ? call.packs() : call.runs()) {
      round_to_tf32(call.task.hardware.kind, call.arrays[role].as<float>(), shape->count(), rounded,
                    call.stream);
    }
    call.arrays[role] = rounded;
  }
}

bool is_of_weights(Role role) {
  return role == Role::weights || role == Role::scales || role == Role::offsets;
}

}  // namespace

struct Conv::Plan {
  Plan(const Layer& layer, const Sites& sites, const Choice& preferred)
      : task(layer, sites, current_hardware(device_of(layer, sites))), picked(pick(task, preferred)) {
    task.require_coordinates();
    PartFinder sizes;
    const Call call = walk(Step::plan, sizes);
    traits = call.traits;
    traits.map_waits = sizes.waits();
    map_bytes = sizes.bytes();
    packed_bytes = call.packed.bytes();
    workspace_bytes = call.workspace.bytes();
  }

  Call walk(Step step, PartFinder& parts, const Arrays& arrays = {}, Stream stream = nullptr,
            const Transfer* parameters = nullptr) const {
    Call call{task, task.layer, picked.config, step, parts, arrays, stream};
    call.parameters = parameters;
    parts.reading(task.sites);
    if (task.layer.dtype == Dtype::tf32) round_tf32_inputs(call);
    picked.family->execute(call);
    return call;
  }

  Map map_from(PartFinder parts) const {
    walk(Step::plan, parts);
    return std::move(parts).map();
  }

  void require_same_device() const {
    const int now = current_hardware(task.hardware.kind).ordinal;
    if (now == task.hardware.ordinal) return;
    throw std::invalid_argument("the layer was planned for GPU " + std::to_string(task.hardware.ordinal) +
                                ", but the current one is " + std::to_string(now));
  }

  void require_block(const char* name, Array block, size_t bytes) const {
    require_array(name, block, bytes,
                  task.hardware.kind == DeviceKind::cpu ? kArrayAlignment : Arena::kAlignment);
  }

  // Gives those that the step uses, so that no family sees another.
  Arrays checked(Step step, const Arrays& arrays) const {
    require_same_device();
    Layer layer = task.layer;
    layer.bias |= layer.is_conv() && !layer.is_backward() && arrays.bias.data != nullptr;
    const bool run_reads_weights = layer.weights != Quantisation::none || layer.pass == Pass::wgrad;
    Arrays used{.packed = arrays.packed};
    for (int index = 0; index < kRoleCount; ++index) {
      const auto role = static_cast<Role>(index);
      if (step == Step::pack ? !is_of_weights(role) : is_of_weights(role) && !run_reads_weights) continue;
      const auto shape = shape_of(role, layer, task.rows_in, task.rows_out, task.most_edges);
      if (!shape) continue;
      require_array(name_of(role).c_str(), arrays[role], shape->bytes());
      used[role] = arrays[role];
    }
    require_block("packed", arrays.packed, packed_bytes);
    if (step == Step::pack) return used;
    require_block("workspace", arrays.workspace, workspace_bytes);
    used.workspace = arrays.workspace;
    return used;
  }

  Task task;
  Pick picked;
  Traits traits;
  size_t map_bytes = 0, packed_bytes = 0, workspace_bytes = 0;
  mutable std::once_flag naming;
  mutable Choice choice;
};

Conv::Conv(const Layer& layer, const Sites& sites, const Choice& preferred)
    : plan_(std::make_shared<Plan>(layer, sites, preferred)) {}

const Choice& Conv::choice() const {
  std::call_once(plan_->naming, [&] { plan_->choice = plan_->picked.named(); });
  return plan_->choice;
}

const Traits& Conv::traits() const { return plan_->traits; }
size_t Conv::map_bytes() const { return plan_->map_bytes; }
size_t Conv::packed_bytes() const { return plan_->packed_bytes; }
size_t Conv::workspace_bytes() const { return plan_->workspace_bytes; }

Map Conv::build_map(Array map, Stream stream) const {
  plan_->require_same_device();
  plan_->require_block("map", map, map_bytes());
  return plan_->map_from(PartFinder(map.data, PartFinder::Builds::all, stream));
}

Map Conv::build_map(Maps& maps) const {
  plan_->require_same_device();
  return plan_->map_from(PartFinder(*maps.store_, plan_->task.hardware));
}

bool Conv::shares_map_with(const Conv& other) const {
  return std::ranges::equal(plan_->map_from({}), other.plan_->map_from({}), {}, &MapPart::id, &MapPart::id);
}

void Conv::pack(const Arrays& arrays, Stream stream) const {
  if (packed_bytes() == 0) return;
  PartFinder no_map;
  plan_->walk(Step::pack, no_map, plan_->checked(Step::pack, arrays), stream);
}

void Conv::pack(Array weights, Array packed, Stream stream) const {
  pack({.weights = weights, .packed = packed}, stream);
}

size_t Conv::parameter_scratch_bytes() const {
  const std::optional<ArrayShape> weights = plan_->task.shape(Role::weights);
  return weights && !plan_->picked.family->packs_parameters(plan_->task.layer) ? weights->bytes() : 0;
}

void Conv::pack_parameters(const Parameters& parameters, const Arrays& arrays, Stream stream) const {
  const Task& task = plan_->task;
  const Transfer transfer = import_of(task.layer, parameters, arrays);
  if (!task.shape(Role::weights)) return;
  plan_->require_same_device();
  plan_->require_block("packed", arrays.packed, packed_bytes());
  if (const size_t bytes = parameter_scratch_bytes(); bytes > 0) {
    require_array("weights", arrays.weights, bytes);
    run_transfer(transfer, task.hardware.kind, stream);
    return pack(arrays, stream);
  }
  PartFinder no_map;
  plan_->walk(Step::pack, no_map, {.packed = arrays.packed}, stream, &transfer);
}

void Conv::run(const Map& map, const Arrays& arrays, Stream stream) const {
  PartFinder parts(map);
  plan_->walk(Step::run, parts, plan_->checked(Step::run, arrays), stream);
}

void Conv::run(Array map, Array packed, Array source, Array bias, Array target, Array workspace,
               Stream stream) const {
  Arrays arrays{.bias = bias, .packed = packed, .workspace = workspace};
  const bool backward = plan_->task.layer.is_backward();
  (backward ? arrays.grad_output : arrays.features) = source;
  (backward ? arrays.grad_features : arrays.output) = target;
  plan_->require_block("map", map, map_bytes());
  PartFinder parts(map.data, PartFinder::Builds::host_parts, stream);
  plan_->walk(Step::run, parts, plan_->checked(Step::run, arrays), stream);
}

std::optional<double> Conv::executed_flop(const Map& map, Stream stream) const {
  PartFinder parts(map);
  return plan_->walk(Step::count_flop, parts, {}, stream).executed_flop;
}

}  // namespace latticebench
