#pragma once

#include "kernels/conv/implicit/choice.hpp"
#include "variants/cuda/map/products.hpp"

namespace lb::cuda {

// The index of the rows that the direction's lookup searches.
kernels::BrickIndex source_bricks(PlanContext& context, Direction direction);

// Built straight from the bricks, with no table in between.
kernels::Schedule tile_schedule(PlanContext& context, Direction direction,
                                const kernels::ScheduleShape& shape);

}  // namespace lb::cuda
