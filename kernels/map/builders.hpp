#pragma once

#include <latticebench/sites.hpp>

#include "kernels/map/generate.hpp"
#include "kernels/voxel/points.hpp"

namespace latticebench::kernels {

struct TableBuilder {
  size_t (*scratch_bytes)(const Lookup&);
  void (*build)(const Lookup&, int32_t* entries, void* scratch, Stream);
};

// The steps that the CPU and the GPU both have, with the same layouts. The GPU's headers describe them.
struct MapBuilders {
  decltype(&kernels::generation_scratch_bytes) generation_scratch_bytes;
  decltype(&kernels::generate_rows) generate_rows;
  decltype(&kernels::voxel_scratch_bytes) voxel_scratch_bytes;
  decltype(&kernels::find_voxels) find_voxels;
  decltype(&kernels::point_table_scratch_bytes) point_table_scratch_bytes;
  decltype(&kernels::build_point_table) build_point_table;
  TableBuilder hashed_table;
  size_t (*pair_scratch_bytes)();
  void (*build_pair_lists)(const Table&, int2* pairs, int32_t* starts, int capacity, void* scratch, Stream);
};

namespace cpu {
const MapBuilders& map_builders();
// Throws std::length_error if Sites::most_edges was no true bound.
void require_room_for(int64_t edges, int64_t most_edges);
}  // namespace cpu
const MapBuilders& map_builders(DeviceKind device);

// For a layer that generates its output rows.
Generation generation_of(const Layer& layer, const RowSet& input);

PointSet point_set_of(const Points& points);

}  // namespace latticebench::kernels
