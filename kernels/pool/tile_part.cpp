#include "kernels/pool/tile_part.hpp"

namespace latticebench::kernels {
namespace {

// A configuration that is only a Setting reads as one with no slots.
struct TileSetting {
  Setting named;
  int staged_slots = 0;
};

// A tile of a surface has about 230 sources, and one of a solid 360 or more.
constexpr std::array<TileSetting, 3> kTileSettings{
    {{{"tile320"}, 320}, {{"tile384"}, 384}, {{"tile480"}, 480}}};

// Over lists, in microseconds for one slab.
double gain_per_edge(const Layer& layer) {
  if (!layer.is_local_pool()) return layer.pass == Pass::wgrad ? 34e-6 : 14e-6;
  // Lists add 32-bit values as fast as tiles do.
  const bool adds_floats = !layer.takes_maxima() && size_of(layer.dtype) == sizeof(float);
  return adds_floats ? 0 : 4.5e-6;
}

// The time that tiles add to a launch, with its share of their build: negative where they win. Times are an
// H100's.
double added_microseconds(const Task& task) {
  const Layer& layer = task.layer;
  const double rows = task.target_rows();
  // A row's first edges share no sources.
  const double shared_edges = static_cast<double>(task.edges) - 4 * rows;
  const double slabs = static_cast<double>(layer.channels_out) * size_of(layer.dtype) / kSlabBytes;
  const double build = 35 + 170e-6 * rows;
  return build / task.launches_per_map() - gain_per_edge(layer) * shared_edges * slabs;
}

bool suits_tiles(const Task& task) {
  const Layer& layer = task.layer;
  const bool shares_sources = layer.support == Support::submanifold &&
                              layer.window.dilation == Axes{1, 1, 1} && layer.window.taps() > 16;
  // A block computes nothing while it copies, so every multiprocessor needs several at once.
  const bool overlaps = task.hardware.shared_memory_bytes >= size_t{160} << 10 &&
                        task.target_rows() >= 2 * kRowsPerTile * task.hardware.processors;
  return shares_sources && overlaps;
}

}  // namespace

void offer_tiles(const Task& task, const Offers& offers, int usual_slots) {
  const Layer& layer = task.layer;
  const int taps = layer.window.taps();
  // Windows of 2x2x2 seldom overlap, so there is nothing to share.
  if (taps <= 8 || layer.dtype == Dtype::fp8) return;
  if (!can_tile(taps, int64_t{layer.channels_out} * size_of(layer.dtype))) return;
  const bool should_win = suits_tiles(task) && added_microseconds(task) < 0;
  const bool is_solid = task.edges > int64_t{20} * task.target_rows();
  const int best_slots = is_solid ? kTileSettings.back().staged_slots : usual_slots;
  for (const TileSetting& setting : kTileSettings) {
    // A weight gradient adds the most slots of its own.
    if (tile_shared_bytes(setting.staged_slots + kRowsPerTile, kSlabBytes) >
        task.hardware.shared_memory_bytes)
      continue;
    offers.add(setting, should_win && setting.staged_slots == best_slots ? -1 : 1);
  }
}

std::optional<EdgeTiles> edge_tiles(Call& call) {
  const auto setting = call.config.as<TileSetting>();
  if (setting.staged_slots == 0) return std::nullopt;
  const Direction direction = call.task.direction();
  EdgeTiles found = call.parts.find("edge tiles", lookup_key(call.task, direction), [&] {
    const Table table = neighbour_table(call, direction);
    const int4* coords = lookup_of(call, direction).queries.coords;
    const auto count = static_cast<int>(ceil_div<int64_t>(table.rows, kRowsPerTile));
    auto* tiles = call.parts.keep<EdgeTile>(count);
    void* scratch = call.parts.scratch(edge_tile_scratch_bytes(table.rows));
    call.parts.built_by([=](Stream stream) { build_edge_tiles(table, coords, tiles, scratch, stream); });
    return EdgeTiles{tiles, count};
  });
  found.staged_slots = setting.staged_slots;
  return found;
}

}  // namespace latticebench::kernels
