#pragma once

#include "kernels/map/parts.hpp"
#include "kernels/map/schedule.hpp"

namespace latticebench::kernels {

// What a schedule is built from, besides the rows and the window.
struct ScheduleShape {
  bool is_identity = false;
  Ordering ordering = Ordering::unsorted;
  int splits = 1;
  int tile_rows = 0;
  int chunk_rows = 0;
};

PartKey schedule_key(const Task& task, Direction direction, const ScheduleShape& shape);
// Built straight from the bricks, with no table in between.
Schedule tile_schedule(Call& call, Direction direction, const ScheduleShape& shape);

}  // namespace latticebench::kernels
