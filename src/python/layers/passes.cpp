#include "python/layers/passes.hpp"

#include <latticebench/batch_norm.hpp>
#include <utility>

namespace latticebench::layers {
namespace {

Layer layer_of(const Link& link, const Operator& op, Pass pass, bool has_residual = false) {
  // Generated rows were clipped to an extent, so no kernel may take them to be all that the window reaches.
  const bool generates = Layer{.support = link.geometry.support}.generates_rows();
  const bool trains_norm = op.batches != nullptr;
  return {.channels_in = op.channels_in,
          .channels_out = op.channels_out,
          .dtype = op.dtype,
          .window = link.geometry.window(),
          .pass = pass,
          .transposed = link.geometry.is_transposed,
          .groups = op.groups,
          .relu = op.relu && !trains_norm,
          .op = op.op,
          .support = generates ? Support::target : link.geometry.support,
          .bias = op.parameters.bias.values != nullptr,
          .scale_shift = op.parameters.norm.mean.values != nullptr && !trains_norm,
          .residual = has_residual};
}

std::shared_ptr<void> borrow(const Cloud& cloud, size_t bytes) {
  return bytes > 0 ? cloud.lend(bytes) : nullptr;
}

ReadyWeights make_ready(const Cloud& cloud, const Allocator& allocate, const Layer& layer, const Conv& conv,
                        const Parameters& parameters) {
  constexpr size_t kAlignment = 256;
  const auto aligned = [](size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; };
  const size_t packed = aligned(conv.packed_bytes()), vector = aligned(sizeof(float) * layer.channels_out);
  ReadyWeights ready{.memory = allocate(packed + 3 * vector)};
  char* const start = static_cast<char*>(ready.memory.get());
  Arrays& arrays = ready.arrays;
  arrays.packed = start;
  if (layer.bias) arrays.bias = start + packed;
  arrays.channel_scale = start + packed + vector;
  arrays.channel_shift = start + packed + 2 * vector;

  const std::shared_ptr<void> scratch = borrow(cloud, conv.parameter_scratch_bytes());
  arrays.weights = scratch.get();
  conv.pack_parameters(parameters, arrays, cloud.stream);
  arrays.weights = nullptr;
  return ready;
}

void run(Cloud& cloud, const Conv& conv, const Map& map, Arrays arrays) {
  const std::shared_ptr<void> workspace = borrow(cloud, conv.workspace_bytes());
  arrays.workspace = workspace.get();
  conv.run(map, arrays, cloud.stream);
}

Sites sites_of(const Link& link, const Operator& op) {
  return {.input = link.source, .output = link.target, .launches = op.launches};
}

TrainingNorm norm_of(const Cloud& cloud, const Link& link, const Operator& op) {
  return {cloud.device, op.dtype,           link.target.count, op.channels_out,
          op.relu,      op.parameters.norm, op.momentum,       op.batches};
}

// Schedules are the largest parts, and are soon built again from the others. A residual block on a new level
// has three.
void forget_old_schedules(Cloud& cloud) { cloud.maps.keep_latest("schedule", 3); }

// A forward pass whose map is built.
class Planned {
 public:
  Planned(Cloud& cloud, const Link& link, const Operator& op, bool has_residual, bool deterministic)
      : op_(&op),
        layer_(layer_of(link, op, Pass::forward, has_residual)),
        chosen_(choose_kernel(cloud, layer_, sites_of(link, op), deterministic)),
        map_(chosen_.conv.build_map(cloud.maps)) {}

  std::string forward(Cloud& cloud, const void* features, const void* residual, void* output) const {
    ReadyWeights ready;
    if (layer_.is_conv()) {
      ready = op_->kept != nullptr ? op_->kept->ready_for(cloud, layer_, chosen_.conv, op_->parameters)
                                   : make_ready(cloud, cloud.lend, layer_, chosen_.conv, op_->parameters);
    }
    ready.arrays.features = features;
    ready.arrays.residual = residual;
    ready.arrays.output = output;
    run(cloud, chosen_.conv, map_, ready.arrays);
    return chosen_.name();
  }

 private:
  const Operator* op_;
  Layer layer_;
  Chosen chosen_;
  Map map_;
};

std::string dgrad(Cloud& cloud, const Link& link, const Operator& op, const Gradients& gradients,
                  bool deterministic) {
  const Layer layer = layer_of(link, op, Pass::dgrad);
  const Chosen chosen = choose_kernel(cloud, layer, sites_of(link, op), deterministic);
  const Map map = chosen.conv.build_map(cloud.maps);
  ReadyWeights ready;
  if (layer.is_conv()) ready = make_ready(cloud, cloud.lend, layer, chosen.conv, op.parameters);
  run(cloud, chosen.conv, map,
      {.features = gradients.features,
       .grad_output = gradients.grad_output,
       .saved_output = gradients.output,
       .grad_features = gradients.grad_features,
       .packed = ready.arrays.packed});
  return chosen.name();
}

std::string wgrad(Cloud& cloud, const Link& link, const Operator& op, const Gradients& gradients,
                  bool deterministic) {
  Layer layer = layer_of(link, op, Pass::wgrad);
  layer.bias = gradients.grad_bias != nullptr;
  const Chosen chosen = choose_kernel(cloud, layer, sites_of(link, op), deterministic);
  const Map map = chosen.conv.build_map(cloud.maps);
  const std::shared_ptr<void> sums =
      cloud.lend(shape_of(Role::grad_weights, layer, 0, 0, 0).value_or(ArrayShape{}).bytes());
  run(cloud, chosen.conv, map,
      {.features = gradients.features,
       .grad_output = gradients.grad_output,
       .grad_weights = sums.get(),
       .grad_bias = gradients.grad_bias});
  export_weight_gradient(layer, sums.get(), op.parameters.order, gradients.grad_weights, cloud.device,
                         cloud.stream);
  return chosen.name();
}

}  // namespace

ReadyWeights KeptWeights::ready_for(const Cloud& cloud, const Layer& layer, const Conv& conv,
                                    const Parameters& parameters) {
  const Choice& kernel = conv.choice();
  const std::lock_guard lock(mutex_);
  Kept& latest = latest_[cloud.stream];
  if (latest.kernel.variant != kernel.variant || latest.kernel.config != kernel.config) {
    latest = {};  // first, so that two copies are never held
    latest = {kernel, make_ready(cloud, cloud.allocate, layer, conv, parameters)};
  }
  return latest.weights;
}

std::string forward(Cloud& cloud, const Link& link, const Operator& op, const void* features, NormState norm,
                    void* output, bool deterministic) {
  const Planned plan(cloud, link, op, false, deterministic);
  if (!op.has_backward) forget_old_schedules(cloud);
  if (op.batches == nullptr) return plan.forward(cloud, features, nullptr, output);
  std::string name = plan.forward(cloud, features, nullptr, norm.sums);
  const TrainingNorm training = norm_of(cloud, link, op);
  training.forward(norm.sums, output, norm.statistics, cloud.lend(training.workspace_bytes()).get(),
                   cloud.stream);
  return name;
}

std::string run_steps(Cloud& cloud, std::span<const Step> steps, const Link* links, const Value* given,
                      int inputs, bool deterministic) {
  const int count = static_cast<int>(steps.size());
  std::vector<Value> values(given, given + inputs + count);
  const std::span outputs = std::span(values).subspan(inputs);
  std::vector<std::optional<Planned>> plans(count);
  const auto plan = [&](const Step& step) {
    return Planned(cloud, links[step.link], *step.op, step.residual >= 0, deterministic);
  };
  for (int index = 0; index < count; ++index) {
    const Step& step = steps[index];
    const Link& link = links[step.link];
    outputs[index].rows = link.target.count;
    if (values[step.source].rows != link.source.count ||
        (step.residual >= 0 && values[step.residual].rows != link.target.count)) {
      throw std::invalid_argument("a layer's features, or what is added to its output, are of other rows");
    }
    // A 1x1 layer has nothing to search, and is planned while the GPU works.
    if (link.geometry.window() != kPointWindow) plans[index] = plan(step);
  }
  forget_old_schedules(cloud);

  std::vector<std::shared_ptr<void>> memory(count);
  std::string names;
  for (int index = 0; index < count; ++index) {
    const Step& step = steps[index];
    Value& output = outputs[index];
    if (output.data == nullptr) {
      memory[index] = cloud.allocate(output.rows * step.op->channels_out * size_of(step.op->dtype));
      output.data = memory[index].get();
    }
    const void* residual = step.residual >= 0 ? values[step.residual].data : nullptr;
    std::optional<Planned> early = std::exchange(plans[index], {});  // so that its map goes when it has run
    names += (early ? std::move(*early) : plan(step))
                 .forward(cloud, values[step.source].data, residual, output.data) +
             '\n';
    for (const int read : {step.source - inputs, step.residual - inputs}) {
      if (read >= 0 && steps[read].last_reader == index) memory[read].reset();
    }
  }
  return names;
}

std::string backward(Cloud& cloud, const Link& link, const Operator& op, Gradients gradients,
                     bool deterministic) {
  std::shared_ptr<void> grad_sums;
  if (op.batches != nullptr) {
    const TrainingNorm training = norm_of(cloud, link, op);
    grad_sums = cloud.allocate(size_t{1} * training.rows * training.channels * size_of(op.dtype));
    training.backward(gradients.norm.sums, gradients.norm.statistics, gradients.grad_output, grad_sums.get(),
                      gradients.grad_norm, cloud.lend(training.workspace_bytes()).get(), cloud.stream);
    gradients.grad_output = grad_sums.get();
  }
  // An empty tensor has no address, so with no input rows there is no dgrad.
  std::string names;
  if (gradients.grad_features != nullptr) names += dgrad(cloud, link, op, gradients, deterministic);
  names += '\n';
  if (gradients.grad_weights != nullptr) names += wgrad(cloud, link, op, gradients, deterministic);
  return names;
}

}  // namespace latticebench::layers
