#include "variants/cuda/map/products.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "kernels/map/hash.hpp"
#include "kernels/map/pairs.hpp"
#include "variants/cuda/bridge.hpp"
#include "variants/cuda/map/sites.hpp"

namespace lb::cuda {
namespace {

class GeneratedRows : public MapProduct {
 public:
  explicit GeneratedRows(PlanContext& context)
      : generation_(generation_of(context.layer(), input_rows(context))),
        capacity_(static_cast<int>(context.problem().rows_out())),
        coords_(context.keep<int4>(capacity_)),
        scratch_(context.scratch(kernels::generation_scratch_bytes(capacity_))),
        stream_(stream_of(context)) {}

  void build() override { kernels::generate_rows(generation_, coords_, capacity_, scratch_, stream_); }
  kernels::RowSet rows() const { return {coords_, capacity_}; }

 private:
  kernels::Generation generation_;
  int capacity_;
  int4* coords_;
  void* scratch_;
  cudaStream_t stream_;
};

class Bricks : public MapProduct {
 public:
  Bricks(PlanContext& context, const kernels::RowSet& rows)
      : index_(keep_layout(context, [&](kernels::Arena& arena) { return lay_out_bricks(rows, arena); })),
        stream_(stream_of(context)) {}

  void build() override { kernels::build_bricks(index_, stream_); }
  const kernels::BrickIndex& index() const { return index_; }

 private:
  kernels::BrickIndex index_;
  cudaStream_t stream_;
};

class NeighbourTable : public MapProduct {
 public:
  NeighbourTable(PlanContext& context, Direction direction)
      : lookup_(lookup_of(context, direction)),
        entries_(context.keep<int32_t>(static_cast<size_t>(lookup_.queries.count) * lookup_.window.taps())),
        stream_(stream_of(context)) {
    if (kernels::suits_bricks(lookup_)) {
      bricks_ = source_bricks(context, direction);
    } else {
      scratch_ = context.scratch(kernels::hash_scratch_bytes(lookup_));
    }
  }

  void build() override {
    if (bricks_) {
      kernels::fill_table(lookup_, *bricks_, entries_, stream_);
    } else {
      kernels::build_table_by_hash(lookup_, entries_, scratch_, stream_);
    }
  }
  kernels::Table table() const { return {entries_, lookup_.queries.count, lookup_.window.taps()}; }

 private:
  kernels::Lookup lookup_;
  int32_t* entries_;
  std::optional<kernels::BrickIndex> bricks_;
  void* scratch_ = nullptr;
  cudaStream_t stream_;
};

class PairListProduct : public MapProduct {
 public:
  explicit PairListProduct(PlanContext& context)
      : table_(neighbour_table(context, Direction::gather)),
        capacity_(static_cast<int>(context.problem().edges)),
        pairs_(context.keep<int2>(capacity_)),
        starts_(context.keep<int32_t>(table_.taps + 1)),
        scratch_(context.scratch(kernels::pair_scratch_bytes())),
        stream_(stream_of(context)) {}

  void build() override { kernels::build_pair_lists(table_, pairs_, starts_, capacity_, scratch_, stream_); }
  kernels::PairLists lists() const { return {pairs_, starts_, table_.taps, capacity_}; }

 private:
  kernels::Table table_;
  int capacity_;
  int2* pairs_;
  int32_t* starts_;
  void* scratch_;
  cudaStream_t stream_;
};

}  // namespace

kernels::RowSet input_rows(PlanContext& context) { return given_rows(context, context.problem().input); }

kernels::RowSet output_rows(PlanContext& context) {
  const Problem& problem = context.problem();
  if (!problem.layer.generates_rows()) return given_rows(context, problem.output);
  return context.product<GeneratedRows>("output rows", lookup_key(problem, Direction::gather)).rows();
}

kernels::Lookup lookup_of(PlanContext& context, Direction direction) {
  const kernels::RowSet input = input_rows(context);
  return lookup_between(context.layer(), input, output_rows(context), direction);
}

std::string lookup_key(const Problem& problem, Direction direction) {
  const Layer& layer = problem.layer;
  const Window& window = layer.window;
  const bool gathers = direction == Direction::gather;
  // A one-shot pass is timed with all that its products are built from, so it must not inherit a table from a
  // layer that was given the rows which it generates, or the other way round.
  const bool stands_apart = layer.pass == Pass::one_shot && layer.support != Support::submanifold;
  return text("{} {} from {} k{} s{} p{} d{} {}", gathers != layer.is_transposed() ? "coarse" : "fine",
              (gathers ? problem.output : problem.input)->id, (gathers ? problem.input : problem.output)->id,
              axes_text(window.kernel), axes_text(window.stride), axes_text(window.padding),
              axes_text(window.dilation), stands_apart ? name_of(layer.support) : "");
}

kernels::BrickIndex source_bricks(PlanContext& context, Direction direction) {
  const Problem& problem = context.problem();
  const bool gathers = direction == Direction::gather;
  const kernels::RowSet rows = gathers ? input_rows(context) : output_rows(context);
  // Generated rows are a product themselves, which their index must follow.
  const bool generated = !gathers && problem.layer.generates_rows();
  const std::string key =
      generated ? lookup_key(problem, direction) : text("{}", (gathers ? problem.input : problem.output)->id);
  return context.product<Bricks>("bricks", key, rows).index();
}

kernels::Table neighbour_table(PlanContext& context, Direction direction) {
  const std::string key = lookup_key(context.problem(), direction);
  return context.product<NeighbourTable>("table", key, direction).table();
}

std::optional<std::string> pair_list_obstacle(const Problem& problem) {
  if (problem.edges <= kernels::kMostPairs) return std::nullopt;
  return text("pair lists hold at most {} edges", kernels::kMostPairs);
}

kernels::PairLists pair_lists(PlanContext& context) {
  if (const auto obstacle = pair_list_obstacle(context.problem())) throw OutOfMemory(*obstacle);
  return context.product<PairListProduct>("pairs", lookup_key(context.problem(), Direction::gather)).lists();
}

}  // namespace lb::cuda
