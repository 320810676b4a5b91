#include <algorithm>

#include "core/text.hpp"
#include "kernels/map/pairs.hpp"
#include "variants/cuda/bridge.hpp"
#include "variants/cuda/pairs/pair_plan.hpp"
#include "variants/cuda/pairs/wgrad.hpp"

namespace lb::cuda {
namespace {

using kernels::ceil_div;
using kernels::WgradEngine;
using kernels::WgradTile;

constexpr int kBandMegabytes = 96;

int channel_tiles(const WgradTile& tile, const Layer& layer) {
  return ceil_div(layer.channels_in, tile.in) * ceil_div(layer.channels_out, tile.out);
}

// Reading rows from L2 bounds both engines, so tiles are ranked by the values that they read per pair. wgmma
// skips the channels that pad a tile.
std::vector<WgradTile> ranked(std::vector<WgradTile> tiles, const Layer& layer) {
  std::ranges::stable_sort(tiles, {}, [&](const WgradTile& tile) {
    if (tile.engine == WgradEngine::portable) return channel_tiles(tile, layer) * (tile.in + tile.out);
    return ceil_div(layer.channels_out, tile.out) * layer.channels_in +
           ceil_div(layer.channels_in, tile.in) * layer.channels_out;
  });
  return tiles;
}

bool has_wgmma(const Layer& layer, const DeviceInfo& device) {
  return device.code_architecture == 90 && size_of(scalar_of(layer.dtype)) == 2;
}

// The best first.
std::vector<WgradTile> sensible_tiles(const Layer& layer, const DeviceInfo& device) {
  constexpr WgradEngine kPortable = WgradEngine::portable;
  constexpr WgradEngine kWgmma = WgradEngine::wgmma;
  const auto portable =
      ranked({{kPortable, 32, 32}, {kPortable, 64, 64}, {kPortable, 96, 96}, {kPortable, 128, 128}}, layer);
  if (!has_wgmma(layer, device)) return {portable[0], portable[1]};
  const auto wgmma = ranked({{kWgmma, 32, 32, 6},
                             {kWgmma, 64, 64, 6},
                             {kWgmma, 128, 128, 4},
                             {kWgmma, 128, 256, 4},
                             {kWgmma, 256, 128, 4}},
                            layer);
  // A single deep ring gains a few percent on the largest clouds.
  if (wgmma[0].in == 64) return {wgmma[0], portable[0], {kWgmma, 64, 64, 8}};
  return {wgmma[0], portable[0]};
}

// Taps differ in size, and evening them out takes about two workers to a tap.
int least_waves(const WgradTile& tile, const Layer& layer, const DeviceInfo& device) {
  const int64_t blocks = int64_t{2} * layer.window.taps() * channel_tiles(tile, layer);
  const int resident = device.processors * (tile.in <= 64 ? 2 : 1);
  return static_cast<int>(std::max<int64_t>(blocks / resident, 1));
}

}  // namespace

std::string WgradChoice::variant() const {
  constexpr const char* kNames[] = {"pairs", "sorted", "unsorted", "bundled"};
  return text("implicit_wgrad_{}", kNames[static_cast<int>(edges)]);
}

std::string WgradChoice::config() const {
  const bool is_portable = tile.engine == WgradEngine::portable;
  return text("{}-{}x{}{}-waves{}-band{}", is_portable ? "mma" : "wgmma", tile.in, tile.out,
              is_portable ? "" : text("-stages{}", tile.stages), waves, band_megabytes);
}

int WgradChoice::bands(const Problem& problem) const {
  if (edges == WgradEdges::bundled) return 1;
  const Layer& layer = problem.layer;
  const int64_t values = problem.rows_in() * layer.channels_in + problem.rows_out() * layer.channels_out;
  // Every band has partial sums for all the weights, a few times over.
  const int64_t weights = int64_t{layer.window.taps()} * layer.channels_in * layer.channels_out;
  const int64_t wanted = ceil_div(values * size_of(scalar_of(layer.dtype)), int64_t{band_megabytes} << 20);
  return static_cast<int>(std::max<int64_t>(std::min(wanted, values / (8 * weights)), 1));
}

std::vector<WgradChoice> wgrad_choices(WgradEdges edges, const Problem& problem, const DeviceInfo& device) {
  std::vector<WgradChoice> choices;
  if (edges == WgradEdges::bundled) {
    for (const auto& [panels, megabytes] : {std::pair(28, 16), {16, 16}, {28, 32}}) {
      choices.push_back({edges, {WgradEngine::bundled, 64, 64, panels}, 1, megabytes});
    }
    return choices;
  }
  for (const WgradTile& tile : sensible_tiles(problem.layer, device)) {
    choices.push_back({edges, tile, least_waves(tile, problem.layer, device), kBandMegabytes});
  }
  if (edges != WgradEdges::pairs) choices.resize(2);
  const WgradChoice best = choices[0];
  choices.push_back({edges, best.tile, best.waves + 1, kBandMegabytes});
  if (edges != WgradEdges::pairs) return choices;
  const WgradChoice narrower{edges, best.tile, best.waves, kBandMegabytes * 2 / 3};
  if (narrower.bands(problem) != best.bands(problem)) choices.push_back(narrower);
  return choices;
}

std::optional<WgradChoice> default_wgrad_choice(const Problem& problem, const DeviceInfo& device) {
  if (wgrad_obstacle(WgradEdges::pairs, problem, device)) return std::nullopt;
  return wgrad_choices(WgradEdges::pairs, problem, device).front();
}

std::optional<std::string> wgrad_obstacle(WgradEdges edges, const Problem& problem,
                                          const DeviceInfo& device) {
  const int64_t table_entries = (problem.rows_out() + 2 * kernels::kGroupRows) * problem.layer.window.taps();
  if (edges != WgradEdges::pairs && table_entries / kernels::kGroupRows > kernels::kMostPairs) {
    return text("lists at most {} groups of rows", kernels::kMostPairs);
  }
  if (edges == WgradEdges::bundled) {
    const Layer& layer = problem.layer;
    if (!has_wgmma(layer, device)) return "needs sm_90a, and fp16 or bf16";
    if (std::min(layer.channels_in, layer.channels_out) > 64)
      return "needs at most 64 input or output channels";
    if (table_entries > kernels::kMostPairs / 2)
      return text("takes at most {} rows times taps", kernels::kMostPairs / 2);
  }
  return pair_flow_obstacle(problem, device.code_architecture);
}

}  // namespace lb::cuda
