#include "variants/cuda/pairs/wgrad.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "variants/cuda/bridge.hpp"
#include "variants/cuda/implicit/products.hpp"
#include "variants/cuda/pairs/pair_plan.hpp"
#include "variants/cuda/pairs/variants.hpp"

namespace lb::cuda {
namespace {

// The height that the forward kernels use most, so that the passes can share a schedule.
constexpr int kScheduleTileRows = 128;

// GroupLists or BundleLists, over a schedule.
template <auto kLayOut, auto kBuild>
class ScheduleLists : public MapProduct {
 public:
  ScheduleLists(PlanContext& context, const kernels::ScheduleShape& shape)
      : schedule_(tile_schedule(context, Direction::gather, shape)),
        lists_(keep_layout(
            context,
            [&](kernels::Arena& arena) { return kLayOut(schedule_, context.layer().window.taps(), arena); })),
        stream_(stream_of(context)) {}

  void build() override { kBuild(lists_, stream_); }
  kernels::TapEdges edges() const { return lists_.edges(); }

 private:
  kernels::Schedule schedule_;
  std::invoke_result_t<decltype(kLayOut), kernels::Schedule, int, kernels::Arena&> lists_;
  cudaStream_t stream_;
};

using Groups = ScheduleLists<kernels::lay_out_group_lists, kernels::build_group_lists>;
using Bundles = ScheduleLists<kernels::lay_out_bundle_lists, kernels::build_bundle_lists>;

kernels::ScheduleShape schedule_shape(const PlanContext& context, const WgradChoice& choice) {
  if (choice.edges == WgradEdges::pairs || choice.edges == WgradEdges::unsorted)
    return {.tile_rows = kScheduleTileRows};
  const Layer& layer = context.layer();
  const int row_bytes = (layer.channels_in + layer.channels_out) * size_of(scalar_of(layer.dtype));
  const auto chunk_rows = [&](int64_t bytes) {
    return kernels::chunk_rows_for(static_cast<int>(context.problem().rows_out()), row_bytes, bytes);
  };
  if (choice.edges == WgradEdges::sorted) {
    return {.ordering = kernels::Ordering::sorted,
            .tile_rows = kScheduleTileRows,
            .chunk_rows = chunk_rows(context.device().info().cache_bytes / 3)};
  }
  return {.ordering = kernels::Ordering::sorted,
          .splits = kernels::ceil_div(layer.window.taps(), kernels::kMostBundleTaps),
          .tile_rows = kernels::kGroupRows,
          .chunk_rows = chunk_rows(int64_t{choice.band_megabytes} << 20)};
}

std::string edges_key(const PlanContext& context, const WgradChoice& choice) {
  return text("{} {} chunks {}", lookup_key(context.problem(), Direction::gather), choice.variant(),
              schedule_shape(context, choice).chunk_rows);
}

kernels::TapEdges tap_edges(PlanContext& context, const WgradChoice& choice) {
  if (choice.edges == WgradEdges::pairs)
    return {pair_lists(context), static_cast<int>(context.problem().rows_out())};
  const std::string key = edges_key(context, choice);
  const kernels::ScheduleShape shape = schedule_shape(context, choice);
  return choice.edges == WgradEdges::bundled ? context.product<Bundles>("bundles", key, shape).edges()
                                             : context.product<Groups>("groups", key, shape).edges();
}

class DivisionProduct : public MapProduct {
 public:
  DivisionProduct(PlanContext& context, const WgradChoice& choice, int bands, int band_workers)
      : edges_(tap_edges(context, choice)),
        division_(keep_layout(context,
                              [&](kernels::Arena& arena) {
                                return lay_out_division(edges_.lists.taps, bands, band_workers, arena);
                              })),
        stream_(stream_of(context)) {}

  void build() override { kernels::divide_edges(edges_, division_, stream_); }
  const kernels::Division& division() const { return division_; }

 private:
  kernels::TapEdges edges_;
  kernels::Division division_;
  cudaStream_t stream_;
};

class ImplicitWgradPlan : public PairGradientPlan {
 public:
  ImplicitWgradPlan(PlanContext& context, const WgradChoice& choice)
      : PairGradientPlan(context),
        device_(&context.device()),
        wgrad_{scalar_, problem_.layer.channels_in, problem_.layer.channels_out, choice.tile,
               tap_edges(context, choice)} {
    const int bands = choice.bands(problem_);
    const int workers = kernels::wgrad_band_workers(wgrad_, choice.waves);
    const std::string key = text("{} bands {} workers {}", edges_key(context, choice), bands, workers);
    division_ = context.product<DivisionProduct>("division", key, choice, bands, workers).division();
    partials_at_ = reserve(kernels::wgrad_workspace(wgrad_, division_));
  }

  std::optional<double> executed_flop() override {
    const kernels::PairLists& lists = wgrad_.edges.lists;
    int32_t items = 0;
    device_->download(&items, lists.starts + lists.taps, sizeof items);
    // A bundle's tile also counts its group of gradient rows.
    if (const kernels::TapEdges& edges = wgrad_.edges; edges.bundles.masks != nullptr) {
      std::vector<uint16_t> masks(static_cast<size_t>(lists.taps) * edges.columns);
      device_->download(masks.data(), edges.bundles.masks, masks.size() * sizeof(uint16_t));
      items -= static_cast<int32_t>(std::ssize(masks) - std::ranges::count(masks, 0));
    }
    return 2.0 * items * wgrad_.edges.item_pairs() * wgrad_.channel_tiles() * wgrad_.tile.in *
           wgrad_.tile.out;
  }

 protected:
  void correlate(const Buffers& buffers, const void* features, const void* gradient) override {
    kernels::weight_gradient(wgrad_, division_, features, gradient, buffers.get<float>(Role::grad_weights),
                             piece(buffers, partials_at_), stream_);
  }

 private:
  Device* device_;
  kernels::Wgrad wgrad_;
  kernels::Division division_;
  size_t partials_at_ = 0;
};

class ImplicitWgrad : public Variant {
 public:
  ImplicitWgrad(WgradEdges edges, std::string summary)
      : Variant({WgradChoice{edges}.variant(),
                 DeviceKind::cuda,
                 std::move(summary),
                 {Op::conv, Op::conv_transposed},
                 {Pass::wgrad},
                 {Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16}}),
        edges_(edges) {}

  std::vector<std::string> configs(const Problem& problem, const DeviceInfo& device) const override {
    std::vector<std::string> names;
    for (const WgradChoice& choice : wgrad_choices(edges_, problem, device)) names.push_back(choice.config());
    return names;
  }

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& config) const override {
    for (const WgradChoice& choice : wgrad_choices(edges_, context.problem(), context.device().info())) {
      if (choice.config() == config) return wgrad_plan(context, choice);
    }
    throw std::invalid_argument(text("{} has no configuration {} for this layer", info().name, config));
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& device) const override {
    return wgrad_obstacle(edges_, problem, device);
  }

 private:
  WgradEdges edges_;
};

}  // namespace

std::unique_ptr<Plan> wgrad_plan(PlanContext& context, const WgradChoice& choice) {
  return std::make_unique<ImplicitWgradPlan>(context, choice);
}

void add_wgrad_variants(VariantList& list) {
  const auto add = [&](WgradEdges edges, const char* summary) {
    list.push_back(std::make_shared<ImplicitWgrad>(edges, summary));
  };
  add(WgradEdges::pairs,
      "split-K implicit GEMM over pair lists, with fp32 partial sums added in a fixed order");
  add(WgradEdges::sorted,
      "split-K implicit GEMM over mask-sorted rows, in groups of 64 that skip empty taps");
  add(WgradEdges::unsorted, "split-K implicit GEMM over the rows in their own order");
  add(WgradEdges::bundled, "split-K implicit GEMM that reads the gradient once for nine taps");
}

}  // namespace lb::cuda
