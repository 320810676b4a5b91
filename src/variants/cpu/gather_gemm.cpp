#include "variants/cpu/conv_operands.hpp"
#include "variants/cpu/families.hpp"
#include "variants/cpu/floats.hpp"
#include "variants/cpu/pair_gemm.hpp"
#include "variants/cpu/products.hpp"
#include "variants/cpu/tap_gemm.hpp"

namespace lb::cpu {
namespace {

// Holds what depends on the weights.
class ConvPlan : public Plan {
 public:
  void pack(const Buffers& buffers) override {
    if (!taps_) return;
    const std::vector<float> weights = plain_weights(layer_, buffers);
    taps_->pack(weights.data(), buffers);
    if (norm_) norm_->pack(weights.data(), buffers);
  }

 protected:
  ConvPlan(PlanContext& context, int block) : layer_(context.layer()), result_(output_element(layer_.dtype)) {
    if (layer_.pass != Pass::wgrad || layer_.normalises()) {
      taps_.emplace(context, traits_, layer_.pass == Pass::dgrad ? Direction::reversed : Direction::gather,
                    block);
    }
    if (layer_.normalises()) norm_.emplace(context, traits_);
    if (layer_.weights != Quantisation::none || (layer_.normalises() && layer_.is_backward())) {
      traits_.numerics.derived_operand = Element::f32;
    }
  }

  const float* norm_factors(const Buffers& buffers) const {
    return norm_ ? norm_->compute(buffers) : nullptr;
  }
  Widener feature_widener(const Problem& problem) {
    return {traits_.workspace_bytes, input_element(layer_.dtype), problem.rows_in() * layer_.channels_in};
  }

  Layer layer_;
  Element result_;
  std::optional<TapGemm> taps_;
  std::optional<NormFactors> norm_;
};

class ForwardConv : public ConvPlan {
 public:
  ForwardConv(PlanContext& context, int block)
      : ConvPlan(context, block), features_(feature_widener(context.problem())) {
    if (layer_.bias) bias_ = {traits_.workspace_bytes, result_, layer_.channels_out};
  }

  void launch(const Buffers& buffers) override {
    const float* features = features_.widen(buffers.get(Role::features), buffers.workspace);
    const float* bias = bias_.widen(buffers.get(Role::bias), buffers.workspace);
    const float* factors = norm_factors(buffers);
    const bool rectifies = layer_.relu;
    taps_->run(features, buffers, [&](int64_t row, std::span<float> sums) {
      const int64_t first = row * layer_.channels_out;
      for (size_t n = 0; factors != nullptr && n < sums.size(); ++n) sums[n] *= factors[first + n];
      for (size_t n = 0; bias != nullptr && n < sums.size(); ++n) sums[n] += bias[n];
      for (size_t n = 0; rectifies && n < sums.size(); ++n) sums[n] = sums[n] < 0 ? 0 : sums[n];
      write_floats(result_, buffers.get(Role::output), first, sums);
    });
  }

  std::optional<double> executed_flop() override { return taps_->executed_flop(); }

 private:
  Widener features_, bias_;
};

class FeatureGradient : public ConvPlan {
 public:
  FeatureGradient(PlanContext& context, int block)
      : ConvPlan(context, block), gradient_(context.problem(), traits_) {}

  void launch(const Buffers& buffers) override {
    taps_->run(gradient_.compute(buffers, norm_factors(buffers)), buffers,
               [&](int64_t row, std::span<float> sums) {
                 write_floats(result_, buffers.get(Role::grad_features), row * layer_.channels_in, sums);
               });
  }

  std::optional<double> executed_flop() override { return taps_->executed_flop(); }

 private:
  MaskedGradient gradient_;
};

class WeightGradient : public ConvPlan {
 public:
  WeightGradient(PlanContext& context, int block)
      : ConvPlan(context, block),
        lists_(pair_lists(context)),
        pairs_(context, traits_, block),
        features_(feature_widener(context.problem())),
        gradient_(context.problem(), traits_) {
    if (norm_) norm_pulls_ = {traits_.workspace_bytes, context.problem().rows_out() * layer_.channels_out};
  }

  void launch(const Buffers& buffers) override {
    const float* features = features_.widen(buffers.get(Role::features), buffers.workspace);
    const float* factors = norm_factors(buffers);
    const float* gradient = gradient_.compute(buffers, factors);
    pairs_.run(features, gradient, buffers);
    if (!norm_) return;

    // The norm depends on the weights too. With y = S f and f = (D + eps)^(-1/2), each row that has a tap
    // adds -g S f^3 times the weight to that tap's gradients.
    float* pulls = norm_pulls_.in(buffers.workspace);
    taps_->run(features, buffers, [&](int64_t row, std::span<float> sums) {
      int64_t i = row * layer_.channels_out;
      for (const float sum : sums) {
        pulls[i] = gradient[i] * (sum * factors[i]) * factors[i];
        ++i;
      }
    });
    subtract_pulls(pulls, buffers);
  }

 private:
  void subtract_pulls(const float* pulls, const Buffers& buffers) const {
    const std::vector<float> weights = plain_weights(layer_, buffers);
    const int64_t out = layer_.channels_out;
    std::vector<float> totals(layer_.window.taps() * out);
    for_each_item(layer_.window.taps(), lists_.starts[layer_.window.taps()], [&](int tap) {
      for (const Pair pair : lists_.of_tap(tap)) {
        for (int64_t n = 0; n < out; ++n) totals[tap * out + n] += pulls[pair.output * out + n];
      }
    });
    for_each_weight(layer_, [&](int64_t index, int64_t tap, int64_t /*in*/, int64_t n) {
      buffers.get<float>(Role::grad_weights)[index] -= weights[index] * totals[tap * out + n];
    });
  }

  PairLists lists_;
  PairGemm pairs_;
  Widener features_;
  MaskedGradient gradient_;
  Region<float> norm_pulls_;
};

// A configuration is the rows in a task's block or, for wgrad, the pairs that are gathered at once.
constexpr std::string_view kBlockPrefix = "block";

class GatherGemmVariant : public Variant {
 public:
  GatherGemmVariant()
      : Variant({"cpu_gather_gemm",
                 DeviceKind::cpu,
                 "threaded, vectorised gather-GEMM-scatter with fp32 sums",
                 {Op::conv, Op::conv_transposed},
                 {Pass::forward, Pass::dgrad, Pass::wgrad, Pass::one_shot},
                 every_dtype()}) {}

  std::vector<std::string> configs(const Problem& problem, const DeviceInfo& /*device*/) const override {
    if (problem.layer.pass == Pass::wgrad) return {"block128", "block64", "block256"};
    return {"block384", "block96", "block1536"};
  }

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& config) const override {
    const int block = std::stoi(config.substr(kBlockPrefix.size()));
    if (context.layer().pass == Pass::dgrad) return std::make_unique<FeatureGradient>(context, block);
    if (context.layer().pass == Pass::wgrad) return std::make_unique<WeightGradient>(context, block);
    return std::make_unique<ForwardConv>(context, block);
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& /*device*/) const override {
    return problem.layer.pass == Pass::wgrad ? pair_list_obstacle(problem) : std::nullopt;
  }
};

}  // namespace

void add_gather_gemm(VariantList& list) { list.push_back(std::make_shared<GatherGemmVariant>()); }

}  // namespace lb::cpu
