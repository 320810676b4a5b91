#pragma once

#include <optional>
#include <string>

#include "variants/cpu/maps.hpp"
#include "variants/plan_context.hpp"

// The CPU map products of the context's problem.
namespace lb::cpu {

std::span<const Coord> given_rows(PlanContext& context, const SharedRows& rows);
std::span<const Coord> output_rows(PlanContext& context);

// Equal for problems with the same edges, found in the same way.
std::string edges_key(const Problem& problem, Direction direction);

Table neighbour_table(PlanContext& context, Direction direction);

// In ascending order of output row within each tap.
PairLists pair_lists(PlanContext& context);
std::optional<std::string> pair_list_obstacle(const Problem& problem);

}  // namespace lb::cpu
