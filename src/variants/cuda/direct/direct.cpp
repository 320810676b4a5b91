#include "kernels/conv/direct.hpp"

#include "variants/cuda/direct/conv_operands.hpp"
#include "variants/cuda/direct/variants.hpp"
#include "variants/cuda/map/products.hpp"

namespace lb::cuda {
namespace {

// Packs the weights and, for a normalised layer, finds the factors: what all three passes begin with.
class DirectPlan : public Plan {
 public:
  void pack(const Buffers& buffers) final {
    const kernels::Weights weights = weights_of(layer_, buffers);
    if (weights.values == nullptr) return;
    if (layer_.weights == Quantisation::none) {
      kernels::pack_direct_weights(scalar_, weights, transposed(), static_cast<float*>(buffers.packed),
                                   stream_);
    } else if (layer_.weights == Quantisation::int4) {
      kernels::pack_int4(buffers.get<int8_t>(Role::weights), weights.count(),
                         static_cast<uint8_t*>(buffers.packed), stream_);
    }
    if (layer_.normalises()) kernels::square_weights(scalar_, weights, squares(buffers), stream_);
  }

 protected:
  DirectPlan(PlanContext& context, int tile)
      : problem_(context.problem()),
        layer_(problem_.layer),
        scalar_(scalar_of(layer_.dtype)),
        stream_(stream_of(context)),
        tile_(tile) {
    if (layer_.pass != Pass::dgrad || layer_.normalises())
      gather_ = neighbour_table(context, Direction::gather);
    WorkspaceLayout packed;
    packed.take(packed_weight_bytes());
    if (layer_.normalises()) {
      squares_ = packed.take(sizeof(float) * layer_.window.taps() * layer_.channels_out);
      factors_ = workspace_.take(fp32_output_bytes());
    }
    traits_.packed_bytes = packed.bytes();
    if (rewrites_gradient()) gradient_ = workspace_.take(fp32_output_bytes());
    traits_.workspace_bytes = workspace_.bytes();
  }

  size_t fp32_output_bytes() const { return sizeof(float) * problem_.rows_out() * layer_.channels_out; }

  kernels::Weights packed_weights(const Buffers& buffers) const {
    kernels::Weights weights = weights_of(layer_, buffers);
    if (layer_.weights == Quantisation::none) {
      return kernels::direct_weights(weights, transposed(), static_cast<const float*>(buffers.packed));
    }
    if (layer_.weights == Quantisation::int4) {
      weights.values = buffers.packed;
      weights.format = kernels::WeightFormat::int4;
    }
    return weights;
  }

  // Null unless the layer is normalised.
  const float* find_factors(const Buffers& buffers) const {
    if (!layer_.normalises()) return nullptr;
    auto* factors = WorkspaceLayout::at<float>(buffers.workspace, factors_);
    kernels::norm_factors(squares(buffers), gather_, layer_.channels_out, factors, stream_);
    return factors;
  }

  // The gradient of the bare sums. It is kept in fp32, so that scaling it loses nothing.
  kernels::TypedRows find_gradient(const Buffers& buffers, const float* factors) const {
    if (!rewrites_gradient()) return {buffers.get(Role::grad_output), scalar_};
    auto* gradient = WorkspaceLayout::at<float>(buffers.workspace, gradient_);
    kernels::effective_gradient_fp32(scalar_, output_gradient_of(problem_, buffers), factors, gradient,
                                     stream_);
    return {gradient, kernels::Scalar::f32};
  }

  Problem problem_;
  Layer layer_;
  kernels::Scalar scalar_;
  cudaStream_t stream_;
  int tile_;
  kernels::Table gather_;
  WorkspaceLayout workspace_;

 private:
  bool transposed() const { return layer_.pass == Pass::dgrad; }
  bool rewrites_gradient() const { return layer_.is_backward() && (layer_.normalises() || layer_.relu); }
  float* squares(const Buffers& buffers) const {
    return WorkspaceLayout::at<float>(buffers.packed, squares_);
  }

  size_t packed_weight_bytes() const {
    const kernels::Weights shape = weights_of(layer_);
    if (layer_.weights == Quantisation::int4) return (shape.count() + 1) / 2;
    if (layer_.weights == Quantisation::int8 || (layer_.pass == Pass::wgrad && !layer_.normalises()))
      return 0;
    return kernels::direct_weights_bytes(shape, transposed());
  }

  size_t squares_ = 0;
  size_t factors_ = 0;
  size_t gradient_ = 0;
};

class DirectForward final : public DirectPlan {
 public:
  DirectForward(PlanContext& context, int tile) : DirectPlan(context, tile) {
    if (layer_.weights != Quantisation::none) traits_.numerics.derived_operand = Element::f32;
  }

  void launch(const Buffers& buffers) override {
    const kernels::Epilogue epilogue = epilogue_of(layer_, buffers, find_factors(buffers));
    kernels::direct_conv({gather_,
                          {buffers.get(Role::features), scalar_},
                          packed_weights(buffers),
                          epilogue,
                          buffers.get(Role::output),
                          scalar_},
                         tile_, stream_);
  }
};

class DirectInputGradient final : public DirectPlan {
 public:
  DirectInputGradient(PlanContext& context, int tile)
      : DirectPlan(context, tile), reversed_(neighbour_table(context, Direction::reversed)) {
    if (layer_.normalises()) traits_.numerics.derived_operand = Element::f32;
  }

  void launch(const Buffers& buffers) override {
    const kernels::TypedRows gradient = find_gradient(buffers, find_factors(buffers));
    kernels::direct_conv(
        {reversed_, gradient, packed_weights(buffers), {}, buffers.get(Role::grad_features), scalar_}, tile_,
        stream_);
  }

 private:
  kernels::Table reversed_;
};

class DirectWeightGradient final : public DirectPlan {
 public:
  DirectWeightGradient(PlanContext& context, int tile) : DirectPlan(context, tile) {
    const kernels::Weights shape = weights_of(layer_);
    partials_ = workspace_.take(kernels::direct_wgrad_workspace(shape, gather_.rows, tile));
    if (layer_.bias)
      bias_partials_ = workspace_.take(kernels::bias_gradient_workspace(gather_.rows, layer_.channels_out));
    if (layer_.normalises()) {
      normalised_ = workspace_.take(fp32_output_bytes());
      slopes_ = workspace_.take(kernels::norm_gradient_workspace(shape, gather_.rows));
      traits_.numerics.derived_operand = Element::f32;
    }
    traits_.workspace_bytes = workspace_.bytes();
  }

  void launch(const Buffers& buffers) override {
    const auto piece = [&](size_t offset) { return WorkspaceLayout::at<float>(buffers.workspace, offset); };
    const float* factors = find_factors(buffers);
    const kernels::TypedRows gradient = find_gradient(buffers, factors);
    const kernels::TypedRows features{buffers.get(Role::features), scalar_};
    const kernels::Weights weights = weights_of(layer_, buffers);
    auto* grad_weights = buffers.get<float>(Role::grad_weights);
    kernels::direct_wgrad({gather_, features, gradient, weights, grad_weights}, tile_, piece(partials_),
                          stream_);
    if (layer_.bias) {
      kernels::bias_gradient(scalar_, output_gradient_of(problem_, buffers),
                             buffers.get<float>(Role::grad_bias), piece(bias_partials_), stream_);
    }
    if (!layer_.normalises()) return;
    kernels::direct_conv(
        {gather_, features, packed_weights(buffers), {factors}, piece(normalised_), kernels::Scalar::f32},
        tile_, stream_);
    const kernels::NormGradient norm{gather_, factors, static_cast<const float*>(gradient.values),
                                     piece(normalised_)};
    kernels::add_norm_gradient(scalar_, norm, weights, grad_weights, piece(slopes_), stream_);
  }

 private:
  size_t partials_ = 0;
  size_t bias_partials_ = 0;
  size_t normalised_ = 0;
  size_t slopes_ = 0;
};

class Direct final : public Variant {
 public:
  Direct()
      : Variant({"direct",
                 DeviceKind::cuda,
                 "output-stationary fp32 multiply-adds over the table; runs every convolution",
                 {Op::conv, Op::conv_transposed},
                 {Pass::forward, Pass::dgrad, Pass::wgrad, Pass::one_shot},
                 every_dtype()}) {}

  std::vector<std::string> configs(const Problem& problem, const DeviceInfo& /*device*/) const override {
    const Layer& layer = problem.layer;
    const int width = (layer.pass == Pass::dgrad ? layer.channels_in : layer.channels_out) / layer.groups;
    if (width <= 32) return {"tile32"};
    return {"tile64", "tile32"};
  }

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& config) const override {
    const int tile = config == "tile32" ? 32 : 64;
    if (context.layer().pass == Pass::dgrad) return std::make_unique<DirectInputGradient>(context, tile);
    if (context.layer().pass == Pass::wgrad) return std::make_unique<DirectWeightGradient>(context, tile);
    return std::make_unique<DirectForward>(context, tile);
  }
};

}  // namespace

std::shared_ptr<const Variant> make_direct() { return std::make_shared<Direct>(); }

}  // namespace lb::cuda
