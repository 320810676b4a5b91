#include "python/layers/passes.hpp"

namespace latticebench::layers {
namespace {

Layer layer_of(const Link& link, const Operator& op, Pass pass) {
  return {.channels_in = op.channels_in,
          .channels_out = op.channels_out,
          .dtype = op.dtype,
          .window = link.geometry.window(),
          .pass = pass,
          .transposed = link.geometry.is_transposed,
          .groups = op.groups,
          .relu = op.relu,
          .op = op.op,
          .support = link.geometry.support,
          .bias = op.parameters.bias.values != nullptr,
          .scale_shift = op.parameters.norm.mean.values != nullptr};
}

size_t bytes_of(Role role, const Layer& layer) {
  const std::optional<ArrayShape> shape = shape_of(role, layer, 0, 0, 0);
  return shape ? shape->bytes() : 0;
}

ReadyWeights make_ready(const Cloud& cloud, const Layer& layer, const Conv& conv,
                        const Parameters& parameters) {
  constexpr size_t kAlignment = 256;
  const auto aligned = [](size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; };
  const size_t packed = aligned(conv.packed_bytes()), vector = aligned(sizeof(float) * layer.channels_out);
  ReadyWeights ready{.dtype = layer.dtype, .memory = cloud.allocate(packed + 3 * vector)};
  char* const start = static_cast<char*>(ready.memory.get());
  Arrays& arrays = ready.arrays;
  arrays.packed = start;
  if (layer.bias) arrays.bias = start + packed;
  arrays.channel_scale = start + packed + vector;
  arrays.channel_shift = start + packed + 2 * vector;

  const std::shared_ptr<void> plain = cloud.allocate(bytes_of(Role::weights, layer));
  arrays.weights = plain.get();
  import_parameters(layer, parameters, arrays, cloud.device, cloud.stream);
  conv.pack(arrays, cloud.stream);
  arrays.weights = nullptr;
  return ready;
}

void run(Cloud& cloud, const Conv& conv, const Map& map, Arrays arrays) {
  std::shared_ptr<void> workspace;
  if (conv.workspace_bytes() > 0) workspace = cloud.allocate(conv.workspace_bytes());
  arrays.workspace = workspace.get();
  conv.run(map, arrays, cloud.stream);
}

std::string dgrad(Cloud& cloud, const Link& link, const Operator& op, const Gradients& gradients,
                  bool deterministic) {
  const Layer layer = layer_of(link, op, Pass::dgrad);
  const Chosen chosen = choose_kernel(cloud, layer, {link.source, link.target}, deterministic);
  const Map map = chosen.conv.build_map(cloud.maps);
  ReadyWeights ready;
  if (layer.is_conv()) ready = make_ready(cloud, layer, chosen.conv, op.parameters);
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
  const Chosen chosen = choose_kernel(cloud, layer, {link.source, link.target}, deterministic);
  const Map map = chosen.conv.build_map(cloud.maps);
  const std::shared_ptr<void> sums = cloud.allocate(bytes_of(Role::grad_weights, layer));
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
  const std::string kernel = conv.choice().variant + conv.choice().config;
  const std::lock_guard lock(mutex_);
  ReadyWeights& latest = latest_[cloud.stream];
  if (latest.kernel != kernel || latest.dtype != layer.dtype) {
    latest = {};  // first, so that two copies are never held
    latest = make_ready(cloud, layer, conv, parameters);
    latest.kernel = kernel;
  }
  return latest;
}

void build_map(Cloud& cloud, const Link& link, const Operator& op, bool deterministic) {
  choose_kernel(cloud, layer_of(link, op, Pass::forward), {link.source, link.target}, deterministic)
      .conv.build_map(cloud.maps);
}

std::string forward(Cloud& cloud, const Link& link, const Operator& op, const void* features,
                    const void* residual, void* output, bool deterministic) {
  Layer layer = layer_of(link, op, Pass::forward);
  layer.residual = residual != nullptr;
  const Chosen chosen = choose_kernel(cloud, layer, {link.source, link.target}, deterministic);
  const Map map = chosen.conv.build_map(cloud.maps);
  ReadyWeights ready;
  if (layer.is_conv()) {
    ready = op.kept != nullptr ? op.kept->ready_for(cloud, layer, chosen.conv, op.parameters)
                               : make_ready(cloud, layer, chosen.conv, op.parameters);
  }
  Arrays& arrays = ready.arrays;
  arrays.features = features;
  arrays.residual = residual;
  arrays.output = output;
  run(cloud, chosen.conv, map, arrays);
  return chosen.name();
}

std::string backward(Cloud& cloud, const Link& link, const Operator& op, const Gradients& gradients,
                     bool deterministic) {
  // An empty tensor has no address, so with no input rows there is no dgrad.
  std::string names;
  if (gradients.grad_features != nullptr) names += dgrad(cloud, link, op, gradients, deterministic);
  names += '\n';
  if (gradients.grad_weights != nullptr) names += wgrad(cloud, link, op, gradients, deterministic);
  return names;
}

}  // namespace latticebench::layers
