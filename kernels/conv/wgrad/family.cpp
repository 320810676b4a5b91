#include <algorithm>

#include "kernels/choice/families.hpp"
#include "kernels/common/hardware.hpp"
#include "kernels/conv/pairs/steps.hpp"
#include "kernels/conv/wgrad/choice.hpp"
#include "kernels/map/gpu_parts.hpp"

namespace latticebench::kernels {
namespace {

ScheduleShape wgrad_schedule(const Task& task, WgradEdges edges, const WgradChoice& choice) {
  // The height that the forward kernels use most, so that the passes can share a schedule.
  constexpr int kTileRows = 128;
  const Layer& layer = task.layer;
  const auto chunk_rows = [&](size_t bytes) {
    return chunk_rows_for(task.rows_out, (layer.channels_in + layer.channels_out) * size_of(layer.dtype),
                          bytes);
  };
  if (edges == WgradEdges::unsorted) return {.tile_rows = kTileRows};
  if (edges == WgradEdges::sorted) {
    return {.ordering = Ordering::sorted,
            .tile_rows = kTileRows,
            .chunk_rows = chunk_rows(task.hardware.cache_bytes / 3)};
  }
  return {.ordering = Ordering::sorted,
          .splits = ceil_div(layer.window.taps(), kMostBundleTaps),
          .tile_rows = kGroupRows,
          .chunk_rows = chunk_rows(static_cast<size_t>(choice.band_megabytes) << 20)};
}

PartKey edges_key(const Task& task, WgradEdges edges, const WgradChoice& choice) {
  if (edges == WgradEdges::pairs) return pairs_key(task);
  return schedule_key(task, Direction::gather, wgrad_schedule(task, edges, choice)).with(edges);
}

TapEdges tap_edges(Call& call, WgradEdges edges, const WgradChoice& choice) {
  if (edges == WgradEdges::pairs) return {pair_lists(call), call.task.rows_out};
  const auto over_schedule = [&](const char* name, auto lay_out, auto build) {
    return call.parts.find(name, edges_key(call.task, edges, choice), [&] {
      const Schedule schedule =
          tile_schedule(call, Direction::gather, wgrad_schedule(call.task, edges, choice));
      const auto lists = call.parts.keep_layout(
          [&](Arena& arena) { return lay_out(schedule, call.layer.window.taps(), arena); });
      call.parts.built_by([=](Stream stream) { build(lists, stream); });
      return lists.edges();
    });
  };
  return edges == WgradEdges::bundled ? over_schedule("bundles", lay_out_bundle_lists, build_bundle_lists)
                                      : over_schedule("groups", lay_out_group_lists, build_group_lists);
}

double wgrad_flop(const Wgrad& wgrad, Stream stream) {
  const TapEdges& edges = wgrad.edges;
  int32_t items = 0;
  download(&items, edges.lists.starts + edges.lists.taps, sizeof items, stream);
  // A bundle's tile also counts its group of gradient rows.
  if (edges.bundles.masks != nullptr) {
    std::vector<uint16_t> masks(static_cast<size_t>(edges.lists.taps) * edges.columns);
    download(masks.data(), edges.bundles.masks, masks.size() * sizeof(uint16_t), stream);
    items -= static_cast<int32_t>(std::ssize(masks) - std::ranges::count(masks, 0));
  }
  return 2.0 * items * edges.item_pairs() * wgrad.channel_tiles() * wgrad.tile.in * wgrad.tile.out;
}

class ImplicitWgrad final : public Family {
 public:
  ImplicitWgrad(WgradEdges edges, const char* name, const char* summary)
      : Family({name, DeviceKind::cuda, summary, convolutions(), {Pass::wgrad}, all_but_fp8()}),
        edges_(edges) {}

  const char* obstacle(const Task& task) const override { return wgrad_obstacle(edges_, task); }
  Rank rank(const Layer& /*layer*/) const override {
    return edges_ == WgradEdges::pairs ? Rank::preferred : Rank::usual;
  }
  void offer(const Task& task, const Offers& offers) const override { offer_wgrads(edges_, task, offers); }
  ConfigName name_of_config(const Config& config) const override { return config.as<WgradChoice>().name(); }

  void execute(Call& call) const override {
    const Layer& layer = call.layer;
    const auto choice = call.config.as<WgradChoice>();
    const Wgrad wgrad{layer.dtype, layer.channels_in, layer.channels_out, choice.tile,
                      tap_edges(call, edges_, choice)};
    const int bands = choice.bands(call.task), workers = wgrad_band_workers(wgrad, choice.waves);
    const Division division =
        call.parts.find("division", edges_key(call.task, edges_, choice).with(bands, workers), [&] {
          const TapEdges edges = tap_edges(call, edges_, choice);
          const Division shares = call.parts.keep_layout(
              [&](Arena& arena) { return lay_out_division(edges.lists.taps, bands, workers, arena); });
          call.parts.built_by([=](Stream stream) { divide_edges(edges, shares, stream); });
          return shares;
        });
    const auto [features, gradient] = gradient_operands(call);
    char* partials = call.workspace.take<char>(wgrad_workspace(wgrad, division));
    if (call.runs()) {
      weight_gradient(wgrad, division, features, gradient, call.arrays.grad_weights.as<float>(), partials,
                      call.stream);
    }
    find_bias_gradient(call);
    if (call.step == Step::count_flop) call.executed_flop = wgrad_flop(wgrad, call.stream);
  }

 private:
  WgradEdges edges_;
};

}  // namespace

void add_implicit_wgrad(Families& families) {
  const auto add = [&](WgradEdges edges, const char* name, const char* summary) {
    families.push_back(std::make_unique<ImplicitWgrad>(edges, name, summary));
  };
  add(WgradEdges::pairs, "implicit_wgrad_pairs",
      "split-K implicit GEMM over pair lists, with fp32 partial sums added in a fixed order");
  add(WgradEdges::sorted, "implicit_wgrad_sorted",
      "split-K implicit GEMM over mask-sorted rows, in groups of 64 that skip empty taps");
  add(WgradEdges::unsorted, "implicit_wgrad_unsorted",
      "split-K implicit GEMM over the rows in their own order");
  add(WgradEdges::bundled, "implicit_wgrad_bundled",
      "split-K implicit GEMM that reads the gradient once for nine taps");
}

}  // namespace latticebench::kernels
