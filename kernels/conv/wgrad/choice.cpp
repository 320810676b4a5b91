#include "kernels/conv/wgrad/choice.hpp"

#include <algorithm>

#include "kernels/conv/pairs/steps.hpp"

namespace latticebench::kernels {
namespace {

constexpr int kBandMegabytes = 96;
// This much of a shape's name also begins its configurations' names.
constexpr size_t kNameWithTile = sizeof "wgmma-64x64" - 1;

int channel_tiles(const WgradTile& tile, const Layer& layer) {
  return ceil_div(layer.channels_in, tile.in) * ceil_div(layer.channels_out, tile.out);
}

// For each pair, without the channels that pad a tile.
int channels_read(const WgradTile& tile, const Layer& layer) {
  return ceil_div(layer.channels_out, tile.out) * layer.channels_in +
         ceil_div(layer.channels_in, tile.in) * layer.channels_out;
}

// The portable kernel copies zeros for those.
int values_read(const WgradTile& tile, const Layer& layer) {
  return tile.engine == WgradEngine::portable ? channel_tiles(tile, layer) * (tile.in + tile.out)
                                              : channels_read(tile, layer);
}

// A compiled tile.
struct Shape {
  std::string_view name;  // in costs.inc
  WgradTile tile;
  int blocks;  // that a multiprocessor of an H100 holds
  bool is_for_16_bits = true, is_for_fp32 = true;
};

constexpr std::array<Shape, 14> kShapes{{
    {"wgmma-32x32", {WgradEngine::wgmma, 32, 32, 6}, 2, true, false},
    {"wgmma-64x64", {WgradEngine::wgmma, 64, 64, 6}, 2, true, false},
    {"wgmma-64x64-deep", {WgradEngine::wgmma, 64, 64, 8}, 1, true, false},
    {"wgmma-128x128", {WgradEngine::wgmma, 128, 128, 4}, 1, true, false},
    {"wgmma-128x256", {WgradEngine::wgmma, 128, 256, 4}, 1, true, false},
    {"wgmma-256x128", {WgradEngine::wgmma, 256, 128, 4}, 1, true, false},
    {"wgmma-32x32", {WgradEngine::wgmma, 32, 32, 2}, 2, false},
    {"wgmma-64x64", {WgradEngine::wgmma, 64, 64, 2}, 2, false},
    {"wgmma-128x96", {WgradEngine::wgmma, 128, 96, 2}, 1, false},
    {"wgmma-128x128", {WgradEngine::wgmma, 128, 128, 2}, 1, false},
    {"mma-32x32", {.in = 32, .out = 32}, 5},
    {"mma-64x64", {.in = 64, .out = 64}, 4},
    {"mma-96x96", {.in = 96, .out = 96}, 3},
    {"mma-128x128", {.in = 128, .out = 128}, 2},
}};

bool takes(const Shape& shape, Dtype dtype) {
  if (dtype == Dtype::tf32) return shape.tile.engine == WgradEngine::portable;
  return dtype == Dtype::fp32 ? shape.is_for_fp32 : shape.is_for_16_bits;
}

bool has_wgmma(const Task& task) { return task.hardware.code_architecture == 90; }

size_t cost_row_of(size_t shape, Dtype dtype) {
  constexpr std::array kDtypes{Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16};
  static const auto rows = [&] {
    std::array<std::array<size_t, kDtypes.size()>, kShapes.size()> found{};
    for (size_t index = 0; index < kShapes.size(); ++index) {
      for (const Dtype each : kDtypes) {
        if (takes(kShapes[index], each))
          found[index][static_cast<size_t>(each)] = wgrad_cost_row(each, kShapes[index].name);
      }
    }
    return found;
  }();
  return rows[shape][static_cast<size_t>(dtype)];
}

double time_of(size_t shape, int waves, const Task& task, const Costs& costs) {
  const Layer& layer = task.layer;
  const WgradTile& tile = kShapes[shape].tile;
  const WgradCost& cost = costs.wgrads[cost_row_of(shape, layer.dtype)];
  const double taps = layer.window.taps(), tiles = channel_tiles(tile, layer);
  const double pairs = std::max(static_cast<double>(task.edges), 1.0);
  double load = layer.support == Support::submanifold ? std::max(task.rows_out, 1) : pairs / taps;
  double workers = taps, adding = 0;
  if (const double most = std::floor(waves * task.hardware.processors * kShapes[shape].blocks / tiles);
      most > taps) {
    load = std::min(load, std::max<double>(pairs / (most - (taps - 1) * std::min(costs.wgrad_idle, 1.0)),
                                           kLeastSharePairs));
    workers = std::min(most, pairs / load + taps / 2);
    adding = costs.wgrad_per_million_sums * 1e-6 * workers * layer.channels_in * layer.channels_out;
  }
  const double read_tiles = 1.0 * channels_read(tile, layer) / (tile.in + tile.out);
  const double work =
      pairs * 1e-3 * (tiles * cost.products + read_tiles * cost.reads) + workers * tiles * cost.block;
  return cost.launch + overlapped(work / task.hardware.processors, load * 1e-3 * cost.lone) + adding;
}

// Taps differ in size, and evening them out takes about two workers to a tap.
int evening_waves(const WgradTile& tile, const Task& task) {
  const int64_t blocks = int64_t{2} * task.layer.window.taps() * channel_tiles(tile, task.layer);
  const int resident = task.hardware.processors * (tile.in <= 64 ? 2 : 1);
  return static_cast<int>(std::max<int64_t>(blocks / resident, 1));
}

// Reading rows from L2 bounds most tiles. Of equals, the first.
size_t least_reading(WgradEngine engine, const Layer& layer) {
  return std::ranges::min_element(kShapes, {},
                                  [&](const Shape& shape) {
                                    return shape.tile.engine == engine && takes(shape, layer.dtype)
                                               ? values_read(shape.tile, layer)
                                               : INT_MAX;
                                  }) -
         kShapes.begin();
}

// By the channels alone, so that a table's winner is offered on every cloud.
bool rivals(const WgradTile& tile, const WgradTile& best, const Layer& layer) {
  const auto products = [&](const WgradTile& each) {
    return int64_t{each.in} * each.out * channel_tiles(each, layer);
  };
  return values_read(tile, layer) <= 2 * values_read(best, layer) && 2 * products(tile) <= 3 * products(best);
}

}  // namespace

double wgrad_us(const WgradChoice& choice, const Task& task, const Costs& costs) {
  const auto* const shape = std::ranges::find_if(kShapes, [&](const Shape& each) {
    return each.tile.in == choice.tile.in && each.tile.out == choice.tile.out &&
           each.tile.stages == choice.tile.stages;
  });
  return time_of(shape - kShapes.begin(), choice.waves, task, costs);
}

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
  const Layer& layer = task.layer;
  const WgradEngine engine =
      has_wgmma(task) && layer.dtype != Dtype::tf32 ? WgradEngine::wgmma : WgradEngine::portable;
  const auto is_wanted = [&](size_t shape) {
    return offers.wanted.empty() || offers.wanted.starts_with(kShapes[shape].name.substr(0, kNameWithTile));
  };
  const auto offer = [&](size_t shape, int waves, int megabytes = kBandMegabytes) {
    // A choice by name needs no ranking.
    offers.add(WgradChoice{kShapes[shape].tile, waves, megabytes},
               offers.wanted.empty() ? time_of(shape, waves, task, fitted_costs()) : 0);
  };
  const size_t best = least_reading(engine, layer);
  for (size_t shape = 0; shape < kShapes.size(); ++shape) {
    const WgradTile& tile = kShapes[shape].tile;
    if (tile.engine != engine || !takes(kShapes[shape], layer.dtype) || !is_wanted(shape)) continue;
    if (shape != best && (edges != WgradEdges::pairs || !rivals(tile, kShapes[best].tile, layer))) continue;
    const int evening = std::max(evening_waves(tile, task), 2);
    for (const int waves : {1, evening, evening + 1}) offer(shape, waves);
  }
  if (engine != WgradEngine::portable && !offers.wanted.starts_with("wgmma")) {
    const size_t portable = least_reading(WgradEngine::portable, layer);
    offer(portable, evening_waves(kShapes[portable].tile, task));
  }
  if (edges != WgradEdges::pairs || !is_wanted(best)) return;
  const WgradChoice usual{kShapes[best].tile, evening_waves(kShapes[best].tile, task), kBandMegabytes};
  const WgradChoice narrower{usual.tile, usual.waves, kBandMegabytes * 2 / 3};
  if (narrower.bands(task) != usual.bands(task)) offer(best, narrower.waves, narrower.band_megabytes);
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
