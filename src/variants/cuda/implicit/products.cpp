#include "variants/cuda/implicit/products.hpp"

#include "core/text.hpp"
#include "variants/cuda/bridge.hpp"

namespace lb::cuda {
namespace {

using kernels::Ordering;

kernels::RowOrder row_order(PlanContext& context, Direction direction, const kernels::ScheduleShape& shape);

class Order : public MapProduct {
 public:
  Order(PlanContext& context, Direction direction, const kernels::ScheduleShape& shape)
      : shape_(shape),
        lookup_(lookup_of(context, direction)),
        bricks_(source_bricks(context, direction)),
        order_(keep_layout(context,
                           [&](kernels::Arena& arena) {
                             return lay_out_order(lookup_.queries.count, shape.splits, shape.chunk_rows,
                                                  arena);
                           })),
        stream_(stream_of(context)) {
    if (shape.ordering == Ordering::sorted) scratch_ = context.scratch(mask_sort_scratch_bytes(order_));
    if (shape.ordering != Ordering::peeled) return;
    kernels::ScheduleShape sorted = shape;
    sorted.ordering = Ordering::sorted;
    sorted_ = row_order(context, direction, sorted);
  }

  void build() override {
    if (shape_.ordering == Ordering::local) sort_blocks_by_mask(lookup_, bricks_, order_, stream_);
    if (shape_.ordering == Ordering::sorted) sort_by_mask(lookup_, bricks_, order_, scratch_, stream_);
    if (shape_.ordering == Ordering::peeled) peel_tiles(sorted_, shape_.tile_rows, order_, stream_);
  }
  const kernels::RowOrder& order() const { return order_; }

 private:
  kernels::ScheduleShape shape_;
  kernels::Lookup lookup_;
  kernels::BrickIndex bricks_;
  kernels::RowOrder order_;
  kernels::RowOrder sorted_;
  void* scratch_ = nullptr;
  cudaStream_t stream_;
};

std::string order_key(const Problem& problem, Direction direction, const kernels::ScheduleShape& shape) {
  return text("{} {} splits {} chunks {} peeled to {}", lookup_key(problem, direction),
              name_of(shape.ordering), shape.splits, shape.chunk_rows,
              shape.ordering == Ordering::peeled ? shape.tile_rows : 0);
}

kernels::RowOrder row_order(PlanContext& context, Direction direction, const kernels::ScheduleShape& shape) {
  if (shape.ordering == Ordering::unsorted) return {};
  return context.product<Order>("order", order_key(context.problem(), direction, shape), direction, shape)
      .order();
}

class TileSchedule : public MapProduct {
 public:
  TileSchedule(PlanContext& context, Direction direction, const kernels::ScheduleShape& shape)
      : is_identity_(shape.is_identity),
        lookup_(lookup_of(context, direction)),
        bricks_(is_identity_ ? kernels::BrickIndex{} : source_bricks(context, direction)),
        order_(row_order(context, direction, shape)),
        schedule_(keep_layout(context,
                              [&](kernels::Arena& arena) {
                                return lay_out_schedule(lookup_.queries.count, lookup_.window.taps(),
                                                        shape.splits, shape.tile_rows, arena);
                              })),
        stream_(stream_of(context)) {}

  void build() override {
    if (is_identity_) {
      build_identity_schedule(schedule_, stream_);
    } else {
      build_schedule(lookup_, bricks_, order_, schedule_, stream_);
    }
  }
  const kernels::Schedule& schedule() const { return schedule_; }

 private:
  bool is_identity_;
  kernels::Lookup lookup_;
  kernels::BrickIndex bricks_;
  kernels::RowOrder order_;
  kernels::Schedule schedule_;
  cudaStream_t stream_;
};

}  // namespace

kernels::Schedule tile_schedule(PlanContext& context, Direction direction,
                                const kernels::ScheduleShape& shape) {
  const std::string key = text("{} tiles {}{}", order_key(context.problem(), direction, shape),
                               shape.tile_rows, shape.is_identity ? " identity" : "");
  return context.product<TileSchedule>("schedule", key, direction, shape).schedule();
}

}  // namespace lb::cuda
