#pragma once

#include <optional>
#include <string>

#include "kernels/map/layouts.hpp"
#include "variants/plan_context.hpp"

// The GPU map products of the context's problem.
namespace lb::cuda {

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

kernels::Table neighbour_table(PlanContext& context, Direction direction);

// Why the problem can have no pair lists; none if it can.
std::optional<std::string> pair_list_obstacle(const Problem& problem);
// In ascending order of output row within each tap.
kernels::PairLists pair_lists(PlanContext& context);

}  // namespace lb::cuda
