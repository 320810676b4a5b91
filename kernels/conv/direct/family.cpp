#include "kernels/choice/families.hpp"
#include "kernels/conv/direct/direct.hpp"
#include "kernels/conv/steps.hpp"

namespace latticebench::kernels {
namespace {

// The weights as direct_conv reads them.
Weights packed_weights(Call& call) {
  const Layer& layer = call.layer;
  Weights weights = weights_of(layer, call.arrays);
  if (layer.weights == Quantisation::none) {
    const bool transposed = layer.pass == Pass::dgrad;
    auto* packed = call.packed.take<float>(direct_weights_bytes(weights, transposed) / sizeof(float));
    if (call.packs()) pack_direct_weights(layer.dtype, weights, transposed, packed, call.stream);
    return direct_weights(weights, transposed, packed);
  }
  if (layer.weights == Quantisation::i4) {
    auto* packed = call.packed.take<uint8_t>((weights.count() + 1) / 2);
    if (call.packs()) pack_int4(call.arrays.weights.as<int8_t>(), weights.count(), packed, call.stream);
    weights.values = packed;
    weights.format = WeightFormat::int4;
  }
  return weights;
}

void find_weight_gradient(Call& call, int tile, const float* factors, TypedRows gradient) {
  const Layer& layer = call.layer;
  const Table gather = neighbour_table(call, Direction::gather);
  const TypedRows features{call.arrays.features.data, layer.dtype};
  const Weights weights = weights_of(layer, call.arrays);
  auto* grad_weights = call.arrays.grad_weights.as<float>();
  char* partials = call.workspace.take<char>(direct_wgrad_workspace(weights, gather.rows, tile));
  if (call.runs())
    direct_wgrad({gather, features, gradient, weights, grad_weights}, tile, partials, call.stream);
  find_bias_gradient(call);
  if (!layer.normalises()) return;

  const Weights packed = packed_weights(call);
  auto* normalised = call.workspace.take<float>(static_cast<size_t>(gather.rows) * layer.channels_out);
  char* slopes = call.workspace.take<char>(norm_gradient_workspace(weights, gather.rows));
  if (!call.runs()) return;
  direct_conv({gather, features, packed, {factors}, normalised, Dtype::fp32}, tile, call.stream);
  const NormGradient norm{gather, factors, static_cast<const float*>(gradient.values), normalised};
  add_norm_gradient(layer.dtype, norm, weights, grad_weights, slopes, call.stream);
}

class Direct final : public Family {
 public:
  Direct()
      : Family({"direct", DeviceKind::cuda,
                "output-stationary fp32 multiply-adds over the table; runs every convolution", convolutions(),
                every_pass(), every_dtype()}) {}

  Rank rank(const Layer& /*layer*/) const override { return Rank::last_resort; }

  void offer(const Task& task, const Offers& offers) const override {
    if (task.target_channels() / task.layer.groups > 32) offers.add(Setting{"tile64", 64});
    offers.add(Setting{"tile32", 32});
  }

  void execute(Call& call) const override {
    const Layer& layer = call.layer;
    const int tile = call.config.as<Setting>().value;
    const float* factors = find_factors(call);
    // A changed gradient is kept in fp32, so that scaling it loses nothing.
    const TypedRows source{find_source(call, factors, Dtype::fp32),
                           changes_gradient(layer) ? Dtype::fp32 : layer.dtype};
    if (layer.pass == Pass::wgrad) return find_weight_gradient(call, tile, factors, source);
    const DirectConv conv{neighbour_table(call, call.task.direction()),
                          source,
                          packed_weights(call),
                          epilogue_of(call, factors),
                          call.target(),
                          layer.dtype};
    if (call.runs()) direct_conv(conv, tile, call.stream);
  }
};

}  // namespace

void add_direct(Families& families) { families.push_back(std::make_unique<Direct>()); }

}  // namespace latticebench::kernels
