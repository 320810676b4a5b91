#pragma once

#include "kernels/map/brick.hpp"
#include "kernels/map/builders.hpp"
#include "kernels/plan/family.hpp"

// The parts of a call's map that both devices have.
namespace latticebench::kernels {

inline RowSet input_rows(const Task& task) { return {task.sites.input.coords, task.rows_in}; }
// Found on the device if they are not given.
RowSet output_rows(Call& call);

PartKey key_of(const Rows& rows);
// Of a global pool's edges.
inline PartKey batches_key(const Task& task) { return key_of(task.sites.input).with(task.rows_out); }

// The search that gives a table, and a key that is equal where the tables are: a layer's reversed table
// is its inverse layer's gather table.
Lookup lookup_between(const Layer& layer, const RowSet& input, const RowSet& output, Direction direction);
Lookup lookup_of(Call& call, Direction direction);
PartKey lookup_key(const Task& task, Direction direction);

Table neighbour_table(Call& call, Direction direction);
// For a GPU: the index of the rows that the direction's lookup searches.
BrickIndex source_bricks(Call& call, Direction direction);

// Why the task can have no pair lists; null if it can.
const char* pair_list_obstacle(const Task& task);
PartKey pairs_key(const Task& task);
// In ascending order of output row within each tap.
PairLists pair_lists(Call& call);

// The edges of voxelize and devoxelize.
struct PointEdges {
  Table table;                     // the voxels of each point
  const float* weights = nullptr;  // shaped like the table; null unless trilinear
};
PartKey points_key(const Task& task);
PointEdges point_edges(Call& call);

// A family for the `map` operator.
void add_table_family(Families& families, DeviceKind device, const char* name, const char* summary,
                      TableBuilder builder);

}  // namespace latticebench::kernels
