#include <algorithm>

#include "core/text.hpp"
#include "kernels/conv/pair_wgrad.hpp"
#include "variants/cuda/pairs/pair_plan.hpp"
#include "variants/cuda/pairs/variants.hpp"

namespace lb::cuda {
namespace {

struct PairWgradConfig {
  kernels::PairWgradTile tile;
  int waves;

  std::string name() const { return text("{0}x{0}-waves{1}", static_cast<int>(tile), waves); }
};

// The two tiles that read the fewest values per pair, counting padding as a read.
std::vector<PairWgradConfig> pair_wgrad_configs(const Layer& layer) {
  using Tile = kernels::PairWgradTile;
  const auto squares = [&](Tile tile) {
    const int side = static_cast<int>(tile);
    return kernels::ceil_div(layer.channels_in, side) * kernels::ceil_div(layer.channels_out, side);
  };
  std::array tiles{Tile::c32, Tile::c64, Tile::c96, Tile::c128};
  std::ranges::stable_sort(tiles, {}, [&](Tile tile) { return squares(tile) * static_cast<int>(tile); });
  // With many squares one wave has too few blocks to even out the taps.
  const bool is_wide = squares(tiles[0]) > 2;
  return {{tiles[0], is_wide ? 4 : 1}, {tiles[0], 2}, {tiles[0], is_wide ? 1 : 4}, {tiles[1], 1}};
}

class PairWgradPlan : public PairGradientPlan {
 public:
  PairWgradPlan(PlanContext& context, const PairWgradConfig& config)
      : PairGradientPlan(context),
        wgrad_{scalar_, lists_, problem_.layer.channels_in, problem_.layer.channels_out, config.tile} {
    wgrad_.share = kernels::pair_wgrad_share(wgrad_, config.waves);
    partials_at_ = reserve(kernels::pair_wgrad_workspace(wgrad_));
  }

 protected:
  void correlate(const Buffers& buffers, const void* features, const void* gradient) override {
    kernels::pair_wgrad(wgrad_, features, gradient, buffers.get<float>(Role::grad_weights),
                        piece(buffers, partials_at_), stream_);
  }

 private:
  kernels::PairWgrad wgrad_;
  size_t partials_at_ = 0;
};

class PairWgradVariant : public Variant {
 public:
  PairWgradVariant()
      : Variant({"wgrad_pairs",
                 DeviceKind::cuda,
                 "pair lists in equal shares on mma.sync, with fp32 partial sums added in a fixed order",
                 {Op::conv, Op::conv_transposed},
                 {Pass::wgrad},
                 {Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16}}) {}

  std::vector<std::string> configs(const Problem& problem, const DeviceInfo& /*device*/) const override {
    std::vector<std::string> names;
    for (const PairWgradConfig& config : pair_wgrad_configs(problem.layer)) names.push_back(config.name());
    return names;
  }

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& name) const override {
    for (const PairWgradConfig& config : pair_wgrad_configs(context.layer())) {
      if (config.name() == name) return std::make_unique<PairWgradPlan>(context, config);
    }
    throw std::invalid_argument("wgrad_pairs has no configuration " + name);
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& device) const override {
    return pair_flow_obstacle(problem, device.code_architecture);
  }
};

}  // namespace

void add_pair_wgrad_variant(VariantList& list) { list.push_back(std::make_shared<PairWgradVariant>()); }

}  // namespace lb::cuda
