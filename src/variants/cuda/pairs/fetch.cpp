#include "kernels/conv/fetch.hpp"

#include "core/text.hpp"
#include "variants/cuda/bridge.hpp"
#include "variants/cuda/pairs/pair_plan.hpp"
#include "variants/cuda/pairs/variants.hpp"

namespace lb::cuda {
namespace {

// Each tap is a launch.
constexpr int kMostFetchLaunches = 1000;

kernels::WeightLayout fetch_layout_of(const Problem& problem) {
  return kernels::fetch_weight_layout(scalar_of(problem.layer.dtype), source_side(problem).channels,
                                      target_side(problem).channels);
}

class FetchPlan : public PairConvPlan {
 public:
  FetchPlan(PlanContext& context, bool fused, kernels::FetchTile tile)
      : PairConvPlan(context, fetch_layout_of(context.problem())), fused_(fused), tile_(tile) {
    traits_.deterministic = !fused;
    if (!sums_in_target()) sums_at_ = reserve(sizeof(float) * target_.rows * target_.channels);
  }

 protected:
  void convolve(const Buffers& buffers, const void* source, const kernels::Epilogue& epilogue,
                void* target) override {
    float* sums = sums_in_target() ? static_cast<float*>(target) : piece<float>(buffers, sums_at_);
    const kernels::Fetch fetch{scalar_,          pairs_,       source,           buffers.packed, sums,
                               source_.channels, target_.rows, target_.channels, tile_};
    (fused_ ? kernels::fetch_fused : kernels::fetch_per_tap)(fetch, stream_);
    if (sums_in_target() && epilogue.factors == nullptr && epilogue.bias == nullptr && !epilogue.relu) return;
    kernels::finish_output(scalar_, sums, epilogue, target, target_.rows, target_.channels, stream_);
  }

 private:
  bool sums_in_target() const { return size_of(scalar_) == sizeof(float); }

  bool fused_;
  kernels::FetchTile tile_;
  size_t sums_at_ = 0;
};

class FetchVariant : public Variant {
 public:
  FetchVariant(std::string name, std::string summary, bool fused)
      : Variant({std::move(name),
                 DeviceKind::cuda,
                 std::move(summary),
                 {Op::conv, Op::conv_transposed},
                 {Pass::forward, Pass::dgrad, Pass::one_shot},
                 {Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16}}),
        fused_(fused) {}

  // A warp's pairs by its output channels.
  std::vector<std::string> configs(const Problem& problem, const DeviceInfo& /*device*/) const override {
    if (target_side(problem).channels <= 32) return {"32x32"};
    return {"32x64", "64x64", "32x32"};
  }

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& config) const override {
    using kernels::FetchTile;
    static const std::map<std::string, FetchTile> kTiles{
        {"32x32", FetchTile::p32c32}, {"32x64", FetchTile::p32c64}, {"64x64", FetchTile::p64c64}};
    return std::make_unique<FetchPlan>(context, fused_, kTiles.at(config));
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& device) const override {
    if (!fused_ && problem.layer.window.taps() > kMostFetchLaunches) {
      return text("launches once per tap, and takes at most {} taps", kMostFetchLaunches);
    }
    return pair_flow_obstacle(problem, device.code_architecture);
  }

 private:
  bool fused_;
};

}  // namespace

void add_fetch_variants(VariantList& list) {
  list.push_back(std::make_shared<FetchVariant>(
      "fetch_on_demand", "pair lists of all taps in one launch, added with fp32 atomics", true));
  list.push_back(std::make_shared<FetchVariant>(
      "fetch_per_tap", "fetch-on-demand with one launch per tap, and so in a fixed order", false));
}

}  // namespace lb::cuda
