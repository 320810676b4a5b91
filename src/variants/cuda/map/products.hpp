#pragma once

#include <optional>
#include <string>

#include "kernels/map/brick.hpp"
#include "variants/plan_context.hpp"

// The GPU map products of the context's problem.
namespace lb::cuda {

// Runs a layout function on memory that the product keeps.
template <class LayOut>
auto keep_layout(PlanContext& context, LayOut lay_out) {
  kernels::Arena measure;
  lay_out(measure);
  kernels::Arena arena(context.keep<char>(measure.bytes()));
  return lay_out(arena);
}

// Which side a table has one column for: `gather` lists each output row's inputs, `reversed` each input row's
// outputs.
enum class Direction { gather, reversed };

kernels::RowSet input_rows(PlanContext& context);
// Found on the GPU where the layer generates them.
kernels::RowSet output_rows(PlanContext& context);

// The search that gives a table, and a key that is equal where the tables are: a layer's reversed table
// is its inverse layer's gather table.
kernels::Lookup lookup_of(PlanContext& context, Direction direction);
std::string lookup_key(const Problem& problem, Direction direction);

// The index of the rows that the direction's lookup searches.
kernels::BrickIndex source_bricks(PlanContext& context, Direction direction);

kernels::Table neighbour_table(PlanContext& context, Direction direction);

// Why the problem can have no pair lists; none if it can.
std::optional<std::string> pair_list_obstacle(const Problem& problem);
// In ascending order of output row within each tap.
kernels::PairLists pair_lists(PlanContext& context);

}  // namespace lb::cuda
