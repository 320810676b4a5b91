#include "kernels/choice/families.hpp"
#include "kernels/conv/depthwise/depthwise.hpp"
#include "kernels/conv/steps.hpp"
#include "kernels/pool/operands.hpp"
#include "kernels/pool/tile_part.hpp"

namespace latticebench::kernels {
namespace {

void find_depthwise_gradient(Call& call, const Table& gather) {
  char* partials = call.workspace.take<char>(depthwise_wgrad_workspace(gather, call.layer.channels_out));
  if (call.runs()) {
    depthwise_wgrad(call.layer.dtype, gather, call.arrays.features.data, output_gradient_of(call),
                    call.arrays.grad_weights.as<float>(), partials, call.stream);
  }
}

void find_tiled_gradient(Call& call, const EdgeTiles& tiles) {
  const Layer& layer = call.layer;
  const int parts = tiled_wgrad_parts(layer.dtype, tiles, layer.channels_out, call.task.hardware.processors);
  auto* partials = call.workspace.take<float>(parts * weights_of(layer).count());
  if (call.runs()) {
    tiled_depthwise_wgrad(layer.dtype, tiles, layer.window.taps(), call.arrays.features.data,
                          output_gradient_of(call), call.arrays.grad_weights.as<float>(), partials, parts,
                          call.stream);
  }
}

class Depthwise final : public Family {
 public:
  Depthwise()
      : Family({"depthwise", DeviceKind::cuda,
                "one group per channel: 16-byte gathers and fp32 multiply-adds", convolutions(), every_pass(),
                every_dtype()}) {}

  const char* obstacle(const Task& task) const override {
    if (!task.layer.is_depthwise()) return "needs as many groups as input and output channels";
    if (task.layer.normalises()) return "does not normalise";
    return task.layer.weights != Quantisation::none ? "takes no quantised weights" : nullptr;
  }

  void offer(const Task& task, const Offers& offers) const override {
    task.layer.pass == Pass::wgrad ? offers.add(kTableWalk) : offer_walks(task, offers);
    // As many slots as leave room for the three blocks that have registers.
    offer_tiles(task, offers, 384);
  }

  void execute(Call& call) const override {
    const Layer& layer = call.layer;
    const Table table = neighbour_table(call, call.task.direction());
    const std::optional<EdgeTiles> tiles = edge_tiles(call);
    if (layer.pass == Pass::wgrad) {
      tiles ? find_tiled_gradient(call, *tiles) : find_depthwise_gradient(call, table);
      return find_bias_gradient(call);
    }
    // A plain copy, since a run is given the packed weights alone.
    const size_t weight_bytes = weights_of(layer).count() * size_of(layer.dtype);
    char* weights = call.packed.take<char>(weight_bytes);
    if (call.packs()) {
      check(cudaMemcpyAsync(weights, call.arrays.weights.data, weight_bytes, cudaMemcpyDeviceToDevice,
                            call.stream),
            "packing weights");
    }
    const DepthwiseConv conv{find_source(call, nullptr, layer.dtype), weights, epilogue_of(call, nullptr),
                             call.target(), layer.channels_out};
    if (!call.runs()) return;
    tiles ? tiled_depthwise_conv(layer.dtype, *tiles, table.taps, conv, call.stream)
          : depthwise_conv(layer.dtype, table, conv, walk_of(call), call.stream);
  }
};

}  // namespace

void add_depthwise(Families& families) { families.push_back(std::make_unique<Depthwise>()); }

}  // namespace latticebench::kernels
