#include <numeric>

#include "core/text.hpp"
#include "kernels/pool/local.hpp"
#include "variants/cuda/direct/variants.hpp"
#include "variants/cuda/map/products.hpp"

namespace lb::cuda {
namespace {

class TrilinearTapWeights final : public MapProduct {
 public:
  explicit TrilinearTapWeights(PlanContext& context)
      : window_(window_of(context.layer().window)),
        stream_(stream_of(context)),
        weights_(context.keep<float>(window_.taps())) {}

  void build() override { kernels::trilinear_tap_weights(window_, weights_, stream_); }

  // Null for every other operator.
  static const float* of(PlanContext& context) {
    if (context.layer().op != Op::trilinear_upsample) return nullptr;
    return context.product<TrilinearTapWeights>("trilinear weights", axes_text(context.layer().window.stride))
        .weights_;
  }

 private:
  kernels::Window window_;
  cudaStream_t stream_;
  float* weights_;
};

// What a mean divides each output row by.
class RowTotals final : public MapProduct {
 public:
  explicit RowTotals(PlanContext& context)
      : gather_(neighbour_table(context, Direction::gather)),
        tap_weights_(TrilinearTapWeights::of(context)),
        stream_(stream_of(context)),
        totals_(context.keep<float>(gather_.rows)) {}

  void build() override { kernels::total_weights(gather_, tap_weights_, totals_, stream_); }

  static const float* of(PlanContext& context) {
    const std::string key =
        text("{} {}", lookup_key(context.problem(), Direction::gather), name_of(context.layer().op));
    return context.product<RowTotals>("row totals", key).totals_;
  }

 private:
  kernels::Table gather_;
  const float* tap_weights_;
  cudaStream_t stream_;
  float* totals_;
};

// Without tables or totals: each plan adds those that it reads.
kernels::LocalPool local_pool_of(PlanContext& context) {
  kernels::LocalPool local{pool_of(context.layer())};
  local.gather.rows = static_cast<int>(context.problem().rows_out());
  local.reversed.rows = static_cast<int>(context.problem().rows_in());
  local.tap_weights = TrilinearTapWeights::of(context);
  return local;
}

class GatherPoolPlan final : public Plan {
 public:
  GatherPoolPlan(PlanContext& context, kernels::Walk walk)
      : local_(local_pool_of(context)),
        backward_(context.layer().is_backward()),
        walk_(walk),
        stream_(stream_of(context)) {
    if (!backward_ || local_.pool.kind == kernels::PoolKind::max)
      local_.gather = neighbour_table(context, Direction::gather);
    if (!backward_) return;
    local_.reversed = neighbour_table(context, Direction::reversed);
    if (local_.pool.kind == kernels::PoolKind::mean) local_.totals = RowTotals::of(context);
    traits_.workspace_bytes = kernels::gather_pool_backward_workspace(local_);
  }

  void launch(const Buffers& buffers) override {
    if (backward_) {
      kernels::gather_pool_backward(local_, pool_gradient_of(buffers), walk_, buffers.workspace, stream_);
    } else {
      kernels::gather_pool(local_, buffers.get(Role::features), buffers.get(Role::output), walk_, stream_);
    }
  }

 private:
  kernels::LocalPool local_;
  bool backward_;
  kernels::Walk walk_;
  cudaStream_t stream_;
};

// How many edges reach each row that the pass writes, from the layer alone.
kernels::Arrivals arrivals_of(const Layer& layer) {
  if (layer.is_transposed() == layer.is_backward())
    return kernels::Arrivals::many;  // coarse rows are written
  const Window& window = layer.window;
  for (int axis = 0; axis < 3; ++axis) {
    // Two taps reach one fine cell if their offsets agree modulo the stride.
    const int stride = window.stride[axis];
    if (window.kernel[axis] > stride / std::gcd(stride, window.dilation[axis]))
      return kernels::Arrivals::many;
  }
  const bool tiles = window.kernel == window.stride && !window.extent;
  const bool aligned = window.padding == Axes{0, 0, 0} && window.dilation == Axes{1, 1, 1};
  const bool reaches_all = layer.support == Support::generate || (tiles && layer.support == Support::cover) ||
                           (tiles && aligned && layer.support == Support::floor);
  return reaches_all ? kernels::Arrivals::exactly_one : kernels::Arrivals::at_most_one;
}

class ScatterPoolPlan final : public Plan {
 public:
  explicit ScatterPoolPlan(PlanContext& context)
      : local_(local_pool_of(context)),
        backward_(context.layer().is_backward()),
        arrivals_(arrivals_of(context.layer())),
        stream_(stream_of(context)) {
    const bool accumulates = arrivals_ == kernels::Arrivals::many;
    const kernels::PoolKind kind = local_.pool.kind;
    if (backward_) {
      local_.gather = neighbour_table(context, Direction::gather);
    } else {
      local_.reversed = neighbour_table(context, Direction::reversed);
    }
    if (kind == kernels::PoolKind::mean && (backward_ || accumulates)) local_.totals = RowTotals::of(context);
    const int written_rows = backward_ ? local_.reversed.rows : local_.gather.rows;
    traits_.workspace_bytes = kernels::scatter_pool_workspace(local_.pool, written_rows, arrivals_);
    traits_.deterministic = !accumulates || (kind == kernels::PoolKind::max && !backward_);
  }

  void launch(const Buffers& buffers) override {
    if (backward_) {
      kernels::scatter_pool_backward(local_, pool_gradient_of(buffers), arrivals_, buffers.workspace,
                                     stream_);
    } else {
      kernels::scatter_pool(local_, buffers.get(Role::features), buffers.get(Role::output), arrivals_,
                            buffers.workspace, stream_);
    }
  }

 private:
  kernels::LocalPool local_;
  bool backward_;
  kernels::Arrivals arrivals_;
  cudaStream_t stream_;
};

VariantInfo local_pool_info(std::string name, std::string summary, std::vector<Dtype> dtypes) {
  return {std::move(name),
          DeviceKind::cuda,
          std::move(summary),
          {Op::sum_pool, Op::max_pool, Op::avg_pool, Op::pool_transposed, Op::trilinear_upsample},
          {Pass::forward, Pass::dgrad, Pass::one_shot},
          std::move(dtypes)};
}

class PoolGather final : public Variant {
 public:
  PoolGather()
      : Variant(local_pool_info("pool_gather", "each written row reads its neighbours", every_dtype())) {}

  std::vector<std::string> configs(const Problem& problem, const DeviceInfo& /*device*/) const override {
    return walk_configs(problem);
  }
  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& config) const override {
    return std::make_unique<GatherPoolPlan>(context, walk_named(config));
  }
};

class PoolScatter final : public Variant {
 public:
  PoolScatter()
      : Variant(local_pool_info(
            "pool_scatter",
            "each row is read once and sent to its neighbours, by atomics where windows overlap",
            {Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16})) {}

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& /*config*/) const override {
    return std::make_unique<ScatterPoolPlan>(context);
  }
  // Such a gradient needs no atomics, no clearing and no reversed table.
  bool specialises_in(const Layer& layer) const override {
    return layer.is_backward() && arrivals_of(layer) == kernels::Arrivals::exactly_one;
  }
};

}  // namespace

std::shared_ptr<const Variant> make_pool_gather() { return std::make_shared<PoolGather>(); }
std::shared_ptr<const Variant> make_pool_scatter() { return std::make_shared<PoolScatter>(); }

}  // namespace lb::cuda
