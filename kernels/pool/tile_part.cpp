#include "kernels/pool/tile_part.hpp"

namespace latticebench::kernels {
namespace {

// A configuration that is only a Setting reads as one with no slots.
struct TileSetting {
  Setting named;
  int staged_slots = 0;
  bool sorts_rows = false;
};

// A tile of a surface has about 240 sources if its rows are sorted by place, and 400 if by x, y and z.
constexpr std::array<TileSetting, 5> kTileSettings{{{{"tile256"}, 256, true},
                                                    {{"tile320"}, 320, true},
                                                    {{"tile384"}, 384, true},
                                                    {{"tile480"}, 480, true},
                                                    {{"run480"}, 480, false}}};

bool tiles_should_win(const Task& task) {
  const Layer& layer = task.layer;
  const bool shares_sources = layer.support == Support::submanifold &&
                              layer.window.dilation == Axes{1, 1, 1} && layer.window.taps() > 16;
  // A block computes nothing while it copies, so several must fit on a multiprocessor.
  const bool overlaps = task.hardware.shared_memory_bytes >= size_t{160} << 10;
  return shares_sources && overlaps && layer.pass != Pass::one_shot && task.rows_out >= 32'768;
}

}  // namespace

void offer_tiles(const Task& task, const Offers& offers, int usual_slots) {
  const Layer& layer = task.layer;
  const int taps = layer.window.taps();
  // Windows of 2x2x2 seldom overlap, so there is nothing to share.
  if (taps <= 8 || layer.dtype == Dtype::fp8) return;
  if (!can_tile(taps, int64_t{layer.channels_out} * size_of(layer.dtype))) return;
  for (const TileSetting& setting : kTileSettings) {
    // A weight gradient adds the most slots of its own.
    if (tile_shared_bytes(setting.staged_slots + kRowsPerTile, kSlabBytes) >
        task.hardware.shared_memory_bytes)
      continue;
    const bool is_usual = setting.sorts_rows && setting.staged_slots == usual_slots;
    offers.add(setting, is_usual && tiles_should_win(task) ? -1 : 1);
  }
}

std::optional<EdgeTiles> edge_tiles(Call& call) {
  const auto setting = call.config.as<TileSetting>();
  if (setting.staged_slots == 0) return std::nullopt;
  const Direction direction = call.task.direction();
  EdgeTiles found =
      call.parts.find("edge tiles", lookup_key(call.task, direction).with(setting.sorts_rows), [&] {
        const Table table = neighbour_table(call, direction);
        const int4* coords = setting.sorts_rows ? lookup_of(call, direction).queries.coords : nullptr;
        const auto count = static_cast<int>(ceil_div<int64_t>(table.rows, kRowsPerTile));
        auto* tiles = call.parts.keep<EdgeTile>(count);
        void* scratch =
            setting.sorts_rows ? call.parts.scratch(edge_tile_scratch_bytes(table.rows)) : nullptr;
        call.parts.built_by([=](Stream stream) { build_edge_tiles(table, coords, tiles, scratch, stream); });
        return EdgeTiles{tiles, count};
      });
  found.staged_slots = setting.staged_slots;
  return found;
}

}  // namespace latticebench::kernels
