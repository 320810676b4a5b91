#include "variants/cuda/implicit/plan.hpp"

#include "variants/cuda/direct/conv_operands.hpp"
#include "variants/cuda/direct/variants.hpp"
#include "variants/cuda/implicit/products.hpp"

namespace lb::cuda {
namespace {

// Then the reversed map is the forward one with its taps mirrored.
bool is_symmetric(const Layer& layer) {
  const Window& window = layer.window;
  return layer.support == Support::submanifold &&
         window.padding == default_padding(window.kernel, window.dilation);
}

kernels::GemmProblem gemm_problem(const Problem& problem) {
  const Layer& layer = problem.layer;
  const bool backward = layer.pass == Pass::dgrad;
  kernels::Weights weights = weights_of(layer);
  weights.format = kernels::WeightFormat::plain;
  return {scalar_of(layer.dtype),
          weights,
          static_cast<int>(backward ? problem.rows_out() : problem.rows_in()),
          static_cast<int>(backward ? problem.rows_in() : problem.rows_out()),
          backward,
          backward && is_symmetric(layer),
          !backward && layer.normalises()};
}

class ImplicitPlan final : public Plan {
 public:
  ImplicitPlan(PlanContext& context, const kernels::GemmChoice& choice)
      : problem_(context.problem()),
        shape_(gemm_problem(problem_)),
        gemm_(*choice.kernel, shape_, choice.schedule.splits),
        schedule_(tile_schedule(
            context, shape_.transposed && !shape_.mirrored ? Direction::reversed : Direction::gather,
            choice.schedule)),
        stream_(stream_of(context)) {
    const Layer& layer = problem_.layer;
    const size_t outputs = static_cast<size_t>(problem_.rows_out()) * layer.channels_out;
    WorkspaceLayout packed;
    WorkspaceLayout workspace;
    packed.take(gemm_.packed_bytes());
    workspace.take(gemm_.workspace_bytes());
    if (is_quantised()) dequantised_ = packed.take(shape_.weights.count() * size_of(shape_.scalar));
    if (layer.normalises()) {
      gather_ = neighbour_table(context, Direction::gather);
      squares_ = packed.take(sizeof(float) * gather_.taps * layer.channels_out);
      factors_ = workspace.take(sizeof(float) * outputs);
    }
    if (rewrites_gradient()) gradient_ = workspace.take(outputs * size_of(shape_.scalar));
    traits_.packed_bytes = packed.bytes();
    traits_.workspace_bytes = workspace.bytes();
    if (is_quantised() || (shape_.transposed && layer.normalises())) {
      traits_.numerics.derived_operand = input_element(layer.dtype);
    }
    if (layer.dtype == Dtype::fp8) traits_.numerics.accumulator_bits = kFp8AccumulatorBits;
  }

  void pack(const Buffers& buffers) override {
    const kernels::Weights weights = weights_of(problem_.layer, buffers);
    void* const dequantised = WorkspaceLayout::at(buffers.packed, dequantised_);
    if (is_quantised()) dequantise_weights(shape_.scalar, weights, dequantised, stream_);
    gemm_.pack(is_quantised() ? dequantised : weights.values, buffers.packed, stream_);
    if (problem_.layer.normalises()) square_weights(shape_.scalar, weights, squares(buffers), stream_);
  }

  void launch(const Buffers& buffers) override {
    const float* factors = find_factors(buffers);
    if (!shape_.transposed) {
      gemm_.run(schedule_, buffers.get(Role::features), buffers.packed,
                epilogue_of(problem_.layer, buffers, factors), buffers.get(Role::output), buffers.workspace,
                stream_);
      return;
    }
    void* gradient = buffers.get(Role::grad_output);
    if (rewrites_gradient()) {
      gradient = WorkspaceLayout::at(buffers.workspace, gradient_);
      effective_gradient(shape_.scalar, output_gradient_of(problem_, buffers), factors, gradient, stream_);
    }
    gemm_.run(schedule_, gradient, buffers.packed, {}, buffers.get(Role::grad_features), buffers.workspace,
              stream_);
  }

  std::optional<double> executed_flop() override {
    return static_cast<double>(multiplied_rows(schedule_, stream_)) * gemm_.flop_per_row();
  }

 private:
  bool is_quantised() const { return problem_.layer.weights != Quantisation::none; }
  bool rewrites_gradient() const {
    return shape_.transposed && (problem_.layer.normalises() || problem_.layer.relu);
  }
  float* squares(const Buffers& buffers) const {
    return WorkspaceLayout::at<float>(buffers.packed, squares_);
  }

  // Null unless the layer is normalised.
  const float* find_factors(const Buffers& buffers) const {
    if (!problem_.layer.normalises()) return nullptr;
    auto* factors = WorkspaceLayout::at<float>(buffers.workspace, factors_);
    norm_factors(squares(buffers), gather_, problem_.layer.channels_out, factors, stream_);
    return factors;
  }

  Problem problem_;
  kernels::GemmProblem shape_;
  kernels::ImplicitGemm gemm_;
  kernels::Schedule schedule_;
  cudaStream_t stream_;
  kernels::Table gather_;
  size_t dequantised_ = 0;
  size_t squares_ = 0;
  size_t factors_ = 0;
  size_t gradient_ = 0;
};

}  // namespace

std::vector<kernels::GemmChoice> implicit_choices(const Problem& problem, const DeviceInfo& device) {
  const Layer& layer = problem.layer;
  const kernels::MapUse use{problem.edges, layer.window.taps() == 1 && is_symmetric(layer),
                            layer.pass == Pass::one_shot};
  return gemm_choices(
      gemm_problem(problem), use,
      {device.code_architecture, device.processors, static_cast<size_t>(device.shared_memory_bytes),
       static_cast<size_t>(device.cache_bytes)});
}

std::unique_ptr<Plan> implicit_plan(PlanContext& context, const kernels::GemmChoice& choice) {
  return std::make_unique<ImplicitPlan>(context, choice);
}

}  // namespace lb::cuda
