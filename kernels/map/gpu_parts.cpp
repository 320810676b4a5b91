#include "kernels/map/gpu_parts.hpp"

#include "kernels/map/order/binned.hpp"

namespace latticebench::kernels {
namespace {

PartKey order_key(const Task& task, Direction direction, const ScheduleShape& shape) {
  return lookup_key(task, direction)
      .with(shape.ordering, shape.splits, shape.chunk_rows,
            shape.ordering == Ordering::peeled ? shape.tile_rows : 0);
}

RowOrder row_order(Call& call, Direction direction, const ScheduleShape& shape) {
  if (shape.ordering == Ordering::unsorted || shape.ordering == Ordering::binned) return {};
  return call.parts.find("order", order_key(call.task, direction, shape), [&] {
    const Lookup lookup = lookup_of(call, direction);
    const BrickIndex bricks = source_bricks(call, direction);
    const RowOrder order = call.parts.keep_layout([&](Arena& arena) {
      return lay_out_order(lookup.queries.count, shape.splits, shape.chunk_rows, arena);
    });
    if (shape.ordering == Ordering::local) {
      call.parts.built_by([=](Stream stream) { sort_blocks_by_mask(lookup, bricks, order, stream); });
    } else if (shape.ordering == Ordering::sorted) {
      void* scratch = call.parts.scratch(mask_sort_scratch_bytes(order));
      call.parts.built_by([=](Stream stream) { sort_by_mask(lookup, bricks, order, scratch, stream); });
    } else {
      ScheduleShape before = shape;
      before.ordering = Ordering::sorted;
      call.parts.built_by([=, sorted = row_order(call, direction, before)](Stream stream) {
        peel_tiles(sorted, shape.tile_rows, order, stream);
      });
    }
    return order;
  });
}

}  // namespace

BrickIndex source_bricks(Call& call, Direction direction) {
  const Task& task = call.task;
  const bool gathers = direction == Direction::gather;
  // Rows that the map finds are a part themselves, which their index must follow.
  const PartKey key = !gathers && task.finds_output ? lookup_key(task, direction)
                                                    : key_of(gathers ? task.sites.input : task.sites.output);
  return call.parts.find("bricks", key, [&] {
    const RowSet rows = gathers ? input_rows(task) : output_rows(call);
    const BrickIndex index =
        call.parts.keep_layout([&](Arena& arena) { return lay_out_bricks(rows, arena); });
    call.parts.built_by([=](Stream stream) { build_bricks(index, stream); });
    return index;
  });
}

PartKey schedule_key(const Task& task, Direction direction, const ScheduleShape& shape) {
  return order_key(task, direction, shape).with(shape.tile_rows, shape.is_identity);
}

Schedule tile_schedule(Call& call, Direction direction, const ScheduleShape& shape) {
  return call.parts.find("schedule", schedule_key(call.task, direction, shape), [&] {
    const Lookup lookup = lookup_of(call, direction);
    const BrickIndex bricks = shape.is_identity ? BrickIndex{} : source_bricks(call, direction);
    const RowOrder order = row_order(call, direction, shape);
    const Schedule schedule = call.parts.keep_layout([&](Arena& arena) {
      return lay_out_schedule(lookup.queries.count, lookup.window.taps(), shape.splits, shape.tile_rows,
                              arena);
    });
    if (shape.is_identity) {
      call.parts.built_by([=](Stream stream) { build_identity_schedule(schedule, stream); });
    } else if (shape.ordering == Ordering::binned) {
      void* scratch = call.parts.scratch(binned_scratch_bytes(lookup, shape.splits, shape.chunk_rows));
      call.parts.built_by([=](Stream stream) {
        build_binned_schedule(lookup, bricks, shape.chunk_rows, schedule, scratch, stream);
      });
    } else {
      call.parts.built_by([=](Stream stream) { build_schedule(lookup, bricks, order, schedule, stream); });
    }
    return schedule;
  });
}

}  // namespace latticebench::kernels
