#include "kernels/parameters/transfer.hpp"

#include "kernels/plan/task.hpp"

namespace latticebench {
namespace kernels {
namespace {

WeightPlaces weight_places(const Layer& described, WeightOrder order) {
  const Layer layer = resolved(described, false, Support::target);
  if (!layer.is_conv() || layer.dtype == Dtype::fp8 || layer.weights != Quantisation::none)
    throw std::invalid_argument("only a convolution in fp32, tf32, fp16 or bf16 has such parameters");
  const int group_in = layer.channels_in / layer.groups;
  if (int64_t{group_in} * layer.window.taps() > INT32_MAX / 2)
    throw std::invalid_argument("the layer has too many weights for one output channel");
  return {layer.channels_out, layer.window.taps() * group_in, group_in, layer.channels_out / layer.groups,
          order};
}

const Parameter& required(const char* name, const Parameter& parameter) {
  const Element element = parameter.element;
  if (element != Element::f32 && element != Element::f16 && element != Element::bf16)
    throw std::invalid_argument(name + std::string(": is not f32, f16 or bf16"));
  require_array(name, parameter.values, 1, size_of(element));
  return parameter;
}

}  // namespace

void run_transfer(const Transfer& transfer, DeviceKind device, Stream stream) {
  require_built(device);
  if constexpr (kHasCuda) {
    if (device == DeviceKind::cuda) return transfer_on_gpu(transfer, stream);
  }
  transfer_on_cpu(transfer);
}

void require_norm(const BatchNorm& norm) {
  required("the mean", norm.mean);
  required("the variance", norm.variance);
  if (norm.gain.values != nullptr) required("the gain", norm.gain);
  if (norm.offset.values != nullptr) required("the offset", norm.offset);
}

Transfer import_of(const Layer& layer, const Parameters& parameters, const Arrays& arrays) {
  const WeightPlaces places = weight_places(layer, parameters.order);
  const auto target = [&](Role role) -> void* {
    const std::optional<ArrayShape> shape = shape_of(role, layer, 0, 0, 0);
    if (!shape) return nullptr;
    require_array(name_of(role).c_str(), arrays[role], shape->bytes());
    return arrays[role].data;
  };
  const Transfer transfer{.places = places,
                          .source = required("the weights", parameters.weights),
                          .target = arrays.weights.data,
                          .element = output_element(layer.dtype),
                          .bias = parameters.bias,
                          .target_bias = target(Role::bias),
                          .norm = parameters.norm,
                          .scale = static_cast<float*>(target(Role::channel_scale)),
                          .shift = static_cast<float*>(target(Role::channel_shift))};
  if (transfer.target_bias != nullptr) required("the bias", parameters.bias);
  if (transfer.scale != nullptr) require_norm(parameters.norm);
  return transfer;
}

}  // namespace kernels

void export_weight_gradient(const Layer& layer, Array grad_weights, WeightOrder order, Array exported,
                            DeviceKind device, Stream stream) {
  const kernels::WeightPlaces places = kernels::weight_places(layer, order);
  const size_t bytes = sizeof(float) * places.channels * places.terms;
  kernels::require_array("grad_weights", grad_weights, bytes);
  kernels::require_array("the exported gradient", exported, bytes, alignof(float));
  kernels::run_transfer(
      {.places = places, .exports = true, .source = {grad_weights.data}, .target = exported.data}, device,
      stream);
}

}  // namespace latticebench
