#include "kernels/conv/wgrad/choice.hpp"

#include <algorithm>
#include <span>

#include "kernels/conv/pairs/steps.hpp"

namespace latticebench::kernels {
namespace {

constexpr int kBandMegabytes = 96;

int channel_tiles(const WgradTile& tile, const Layer& layer) {
  return ceil_div(layer.channels_in, tile.in) * ceil_div(layer.channels_out, tile.out);
}

// Reading rows from L2 bounds both engines, so tiles are ranked by the values that they read per pair. wgmma
// skips the channels that pad a tile.
int values_read(const WgradTile& tile, const Layer& layer) {
  if (tile.engine == WgradEngine::portable) return channel_tiles(tile, layer) * (tile.in + tile.out);
  return ceil_div(layer.channels_out, tile.out) * layer.channels_in +
         ceil_div(layer.channels_in, tile.in) * layer.channels_out;
}

// Of equals, the first.
WgradTile best_tile(std::span<const WgradTile> tiles, const Layer& layer, int other_than = 0) {
  return *std::ranges::min_element(tiles, {}, [&](const WgradTile& tile) {
    return tile.in == other_than ? INT_MAX : values_read(tile, layer);
  });
}

constexpr std::array<WgradTile, 4> kPortableTiles{
    {{.in = 32, .out = 32}, {.in = 64, .out = 64}, {.in = 96, .out = 96}, {.in = 128, .out = 128}}};
constexpr std::array<WgradTile, 5> kWgmmaTiles{
    {{.engine = WgradEngine::wgmma, .in = 32, .out = 32, .stages = 6},
     {.engine = WgradEngine::wgmma, .in = 64, .out = 64, .stages = 6},
     {.engine = WgradEngine::wgmma, .in = 128, .out = 128, .stages = 4},
     {.engine = WgradEngine::wgmma, .in = 128, .out = 256, .stages = 4},
     {.engine = WgradEngine::wgmma, .in = 256, .out = 128, .stages = 4}}};
constexpr std::array<WgradTile, 4> kThirdsTiles{
    {{.engine = WgradEngine::wgmma, .in = 32, .out = 32, .stages = 2},
     {.engine = WgradEngine::wgmma, .in = 64, .out = 64, .stages = 2},
     {.engine = WgradEngine::wgmma, .in = 128, .out = 96, .stages = 2},
     {.engine = WgradEngine::wgmma, .in = 128, .out = 128, .stages = 2}}};

bool has_wgmma(const Task& task) {
  return task.hardware.code_architecture == 90 && task.layer.dtype != Dtype::tf32;
}

// Taps differ in size, and evening them out takes about two workers to a tap.
int least_waves(const WgradTile& tile, const Task& task) {
  const Layer& layer = task.layer;
  const int64_t blocks = int64_t{2} * layer.window.taps() * channel_tiles(tile, layer);
  const int resident = task.hardware.processors * (tile.in <= 64 ? 2 : 1);
  return static_cast<int>(std::max<int64_t>(blocks / resident, 1));
}

}  // namespace

ConfigName WgradChoice::name() const {
  const bool is_portable = tile.engine == WgradEngine::portable;
  ConfigName name;
  name << (is_portable ? "mma-" : "wgmma-") << tile.in << "x" << tile.out;
  if (!is_portable) name << "-stages" << tile.stages;
  return name << "-waves" << waves << "-band" << band_megabytes;
}

int WgradChoice::bands(const Task& task) const {
  if (tile.engine == WgradEngine::bundled) return 1;
  const Layer& layer = task.layer;
  const int64_t values =
      int64_t{task.rows_in} * layer.channels_in + int64_t{task.rows_out} * layer.channels_out;
  // Every band has partial sums for all the weights, a few times over.
  const int64_t weights = int64_t{layer.window.taps()} * layer.channels_in * layer.channels_out;
  const int64_t wanted = ceil_div(values * size_of(layer.dtype), int64_t{band_megabytes} << 20);
  return static_cast<int>(std::max<int64_t>(std::min(wanted, values / (8 * weights)), 1));
}

void offer_wgrads(WgradEdges edges, const Task& task, const Offers& offers) {
  if (edges == WgradEdges::bundled) {
    for (const auto& [panels, megabytes] : {std::pair(28, 16), {16, 16}, {28, 32}}) {
      offers.add(WgradChoice{.tile = {.engine = WgradEngine::bundled, .stages = panels},
                             .band_megabytes = megabytes});
    }
    return;
  }
  const auto usual = [&](const WgradTile& tile) {
    return WgradChoice{tile, least_waves(tile, task), kBandMegabytes};
  };
  const std::span<const WgradTile> tiles = !has_wgmma(task) ? std::span<const WgradTile>(kPortableTiles)
                                           : task.layer.dtype == Dtype::fp32
                                               ? std::span<const WgradTile>(kThirdsTiles)
                                               : kWgmmaTiles;
  const WgradChoice best = usual(best_tile(tiles, task.layer));
  offers.add(best);
  if (has_wgmma(task)) offers.add(usual(best_tile(kPortableTiles, task.layer)));
  for (const WgradTile& tile : tiles) {
    const Layer& layer = task.layer;
    if (tile.in * tile.out * channel_tiles(tile, layer) >
            4 * std::max(layer.channels_in * layer.channels_out, 256) &&
        tile.in > best.tile.in)
      continue;
    if (values_read(tile, layer) > 2 * values_read(best.tile, layer)) continue;
    const int least = least_waves(tile, task);
    for (int waves : {1, 2, 3, least, least + 1}) {
      static thread_local int last;
      if (waves == 1) last = 0;
      if (waves <= last) continue;
      last = waves;
      if (edges != WgradEdges::pairs) continue;
      if (tile.in != best.tile.in || tile.out != best.tile.out || waves != best.waves)
        offers.add(WgradChoice{tile, waves, kBandMegabytes});
    }
  }
  // A single deep ring gains a few percent on the largest clouds.
  if (edges == WgradEdges::pairs && has_wgmma(task) && best.tile.stages == 6 && best.tile.in == 64) {
    offers.add(usual({.engine = WgradEngine::wgmma, .stages = 8}));
  }
  const WgradChoice narrower{best.tile, best.waves, kBandMegabytes * 2 / 3};
  if (edges == WgradEdges::pairs && narrower.bands(task) != best.bands(task)) offers.add(narrower);
}

const char* wgrad_obstacle(WgradEdges edges, const Task& task) {
  const Layer& layer = task.layer;
  const int64_t table_entries = (int64_t{task.rows_out} + int64_t{2} * kGroupRows) * layer.window.taps();
  if (edges != WgradEdges::pairs && table_entries / kGroupRows > kMostPairs)
    return "lists at most 2000000000 groups of rows";
  if (edges == WgradEdges::bundled) {
    if (!has_wgmma(task) || size_of(layer.dtype) != 2) return "needs sm_90a, and fp16 or bf16";
    if (std::min(layer.channels_in, layer.channels_out) > 64)
      return "needs at most 64 input or output channels";
    if (table_entries > kMostPairs / 2) return "takes at most 1000000000 rows times taps";
  }
  return pair_flow_obstacle(task, task.hardware.code_architecture);
}

}  // namespace latticebench::kernels
