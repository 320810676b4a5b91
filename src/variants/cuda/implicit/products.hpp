#pragma once

#include "kernels/conv/implicit/choice.hpp"
#include "variants/cuda/map/products.hpp"

namespace lb::cuda {

// Built straight from the bricks, with no table in between.
kernels::Schedule tile_schedule(PlanContext& context, Direction direction,
                                const kernels::ScheduleShape& shape);

}  // namespace lb::cuda
