#include "variants/cuda/pairs/pair_plan.hpp"

#include "core/text.hpp"
#include "variants/cuda/bridge.hpp"
#include "variants/cuda/direct/conv_operands.hpp"
#include "variants/cuda/map/products.hpp"

namespace lb::cuda {

std::optional<std::string> pair_flow_obstacle(const Problem& problem, int architecture) {
  const Layer& layer = problem.layer;
  if (layer.groups != 1) return "has no grouped kernel";
  if (layer.pass == Pass::wgrad && layer.normalises()) return "has no weight gradient for normalised layers";
  if ((layer.dtype == Dtype::bf16 || layer.dtype == Dtype::tf32) && architecture < 80) {
    return text("needs sm_80 for {}, and runs as sm_{}", name_of(layer.dtype), architecture);
  }
  return pair_list_obstacle(problem);
}

PairPlan::PairPlan(PlanContext& context)
    : problem_(context.problem()), scalar_(scalar_of(problem_.layer.dtype)), stream_(stream_of(context)) {
  const Layer& layer = problem_.layer;
  if (layer.pass != Pass::dgrad) features_at_ = reserve_aligned(problem_.rows_in(), layer.channels_in);
  if (!layer.is_backward()) return;
  gradient_at_ = reserve_aligned(problem_.rows_out(), layer.channels_out);
  if (changes_gradient())
    effective_gradient_at_ = reserve(problem_.rows_out() * row_bytes(layer.channels_out));
}

size_t PairPlan::reserve(size_t bytes) {
  const size_t offset = traits_.workspace_bytes;
  traits_.workspace_bytes += kernels::round_up<size_t>(bytes, 256);
  return offset;
}

size_t PairPlan::reserve_aligned(int64_t rows, int channels) {
  return reserve(pitch(channels) == channels ? 0 : rows * row_bytes(channels));
}

const void* PairPlan::aligned(const void* values, int64_t rows, int channels, void* copy) const {
  if (pitch(channels) == channels) return values;
  kernels::align_rows(scalar_, values, static_cast<int>(rows), channels, copy, stream_);
  return copy;
}

bool PairPlan::changes_gradient() const { return problem_.layer.relu || problem_.layer.normalises(); }

const void* PairPlan::aligned_features(const Buffers& buffers) const {
  return aligned(buffers.get(Role::features), problem_.rows_in(), problem_.layer.channels_in,
                 piece(buffers, features_at_));
}

const void* PairPlan::aligned_gradient(const Buffers& buffers, const float* factors) const {
  void* gradient = buffers.get(Role::grad_output);
  if (changes_gradient()) {
    gradient = piece(buffers, effective_gradient_at_);
    kernels::effective_gradient(scalar_, output_gradient_of(problem_, buffers), factors, gradient, stream_);
  }
  return aligned(gradient, problem_.rows_out(), problem_.layer.channels_out, piece(buffers, gradient_at_));
}

ConvSide source_side(const Problem& problem) {
  if (problem.layer.pass == Pass::dgrad)
    return {static_cast<int>(problem.rows_out()), problem.layer.channels_out};
  return {static_cast<int>(problem.rows_in()), problem.layer.channels_in};
}

ConvSide target_side(const Problem& problem) {
  if (problem.layer.pass == Pass::dgrad)
    return {static_cast<int>(problem.rows_in()), problem.layer.channels_in};
  return {static_cast<int>(problem.rows_out()), problem.layer.channels_out};
}

PairConvPlan::PairConvPlan(PlanContext& context, const kernels::WeightLayout& layout)
    : PairPlan(context),
      pairs_{pair_lists(context), problem_.layer.pass == Pass::dgrad},
      source_(source_side(problem_)),
      target_(target_side(problem_)),
      layout_(layout) {
  const Layer& layer = problem_.layer;
  traits_.packed_bytes = pairs_.lists.taps * layout.per_tap() * size_of(scalar_);
  if (layer.weights != Quantisation::none || (layer.normalises() && pairs_.reversed)) {
    traits_.numerics.derived_operand = input_element(layer.dtype);
  }
  if (!layer.normalises()) return;
  gather_ = neighbour_table(context, Direction::gather);
  squares_at_ = traits_.packed_bytes;
  traits_.packed_bytes += sizeof(float) * pairs_.lists.taps * layer.channels_out;
  factors_at_ = reserve(sizeof(float) * gather_.rows * layer.channels_out);
}

float* PairConvPlan::squared_weights(const Buffers& buffers) const {
  return static_cast<float*>(buffers.packed) + squares_at_ / sizeof(float);
}

void PairConvPlan::pack(const Buffers& buffers) {
  const kernels::Weights weights = weights_of(problem_.layer, buffers);
  kernels::lay_out_weights(scalar_, weights, pairs_.reversed, layout_, buffers.packed, stream_);
  if (problem_.layer.normalises())
    kernels::square_weights(scalar_, weights, squared_weights(buffers), stream_);
}

void PairConvPlan::launch(const Buffers& buffers) {
  const Layer& layer = problem_.layer;
  float* factors = nullptr;
  if (layer.normalises()) {
    factors = piece<float>(buffers, factors_at_);
    kernels::norm_factors(squared_weights(buffers), gather_, layer.channels_out, factors, stream_);
  }
  if (pairs_.reversed) {
    convolve(buffers, aligned_gradient(buffers, factors), {}, buffers.get(Role::grad_features));
  } else {
    convolve(buffers, aligned_features(buffers), epilogue_of(layer, buffers, factors),
             buffers.get(Role::output));
  }
}

PairGradientPlan::PairGradientPlan(PlanContext& context) : PairPlan(context) {
  if (!problem_.layer.bias) return;
  const int rows = static_cast<int>(problem_.rows_out());
  bias_partials_at_ = reserve(kernels::bias_gradient_workspace(rows, problem_.layer.channels_out));
}

void PairGradientPlan::launch(const Buffers& buffers) {
  const void* features = aligned_features(buffers);
  correlate(buffers, features, aligned_gradient(buffers, nullptr));
  if (!problem_.layer.bias) return;
  kernels::bias_gradient(scalar_, output_gradient_of(problem_, buffers), buffers.get<float>(Role::grad_bias),
                         piece(buffers, bias_partials_at_), stream_);
}

}  // namespace lb::cuda
