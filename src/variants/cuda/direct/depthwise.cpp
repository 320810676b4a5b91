#include "kernels/conv/depthwise.hpp"

#include <algorithm>

#include "variants/cuda/direct/conv_operands.hpp"
#include "variants/cuda/direct/variants.hpp"
#include "variants/cuda/map/products.hpp"

namespace lb::cuda {
namespace {

class DepthwisePlan final : public Plan {
 public:
  DepthwisePlan(PlanContext& context, kernels::Walk walk)
      : problem_(context.problem()),
        scalar_(scalar_of(layer().dtype)),
        stream_(stream_of(context)),
        walk_(walk),
        table_(
            neighbour_table(context, layer().pass == Pass::dgrad ? Direction::reversed : Direction::gather)) {
    const int channels = layer().channels_out;
    if (layer().pass == Pass::wgrad) {
      traits_.workspace_bytes =
          std::max(kernels::depthwise_wgrad_workspace(table_, channels),
                   layer().bias ? kernels::bias_gradient_workspace(table_.rows, channels) : 0);
    } else if (layer().pass == Pass::dgrad && layer().relu) {
      traits_.workspace_bytes = size_of(input_element(layer().dtype)) * problem_.rows_out() * channels;
    }
  }

  void launch(const Buffers& buffers) override {
    if (layer().pass == Pass::wgrad) return find_weight_gradient(buffers);
    if (layer().pass == Pass::dgrad) return find_input_gradient(buffers);
    convolve(buffers, buffers.get(Role::features), epilogue_of(layer(), buffers, nullptr), Role::output);
  }

 private:
  const Layer& layer() const { return problem_.layer; }

  void convolve(const Buffers& buffers, const void* input, const kernels::Epilogue& epilogue,
                Role result) const {
    kernels::depthwise_conv(
        scalar_, table_,
        {input, buffers.get(Role::weights), epilogue, buffers.get(result), layer().channels_out}, walk_,
        stream_);
  }

  void find_input_gradient(const Buffers& buffers) const {
    const void* gradient = buffers.get(Role::grad_output);
    if (layer().relu) {
      kernels::effective_gradient(scalar_, output_gradient_of(problem_, buffers), nullptr, buffers.workspace,
                                  stream_);
      gradient = buffers.workspace;
    }
    convolve(buffers, gradient, {}, Role::grad_features);
  }

  void find_weight_gradient(const Buffers& buffers) const {
    const kernels::OutputGradient gradient = output_gradient_of(problem_, buffers);
    kernels::depthwise_wgrad(scalar_, table_, buffers.get(Role::features), gradient,
                             buffers.get<float>(Role::grad_weights), buffers.workspace, stream_);
    if (layer().bias)
      kernels::bias_gradient(scalar_, gradient, buffers.get<float>(Role::grad_bias), buffers.workspace,
                             stream_);
  }

  Problem problem_;
  kernels::Scalar scalar_;
  cudaStream_t stream_;
  kernels::Walk walk_;
  kernels::Table table_;
};

class Depthwise final : public Variant {
 public:
  Depthwise()
      : Variant({"depthwise",
                 DeviceKind::cuda,
                 "one group per channel: 16-byte gathers and fp32 multiply-adds",
                 {Op::conv, Op::conv_transposed},
                 {Pass::forward, Pass::dgrad, Pass::wgrad, Pass::one_shot},
                 every_dtype()}) {}

  std::vector<std::string> configs(const Problem& problem, const DeviceInfo& /*device*/) const override {
    if (problem.layer.pass == Pass::wgrad) return {"table"};
    return walk_configs(problem);
  }

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& config) const override {
    return std::make_unique<DepthwisePlan>(context, walk_named(config));
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& /*device*/) const override {
    if (!problem.layer.is_depthwise()) return "needs as many groups as input and output channels";
    if (problem.layer.normalises()) return "does not normalise";
    if (problem.layer.weights != Quantisation::none) return "takes no quantised weights";
    return std::nullopt;
  }
};

}  // namespace

std::shared_ptr<const Variant> make_depthwise() { return std::make_shared<Depthwise>(); }

}  // namespace lb::cuda
