#include "variants/cpu/products.hpp"

#include <limits>

#include "core/text.hpp"

namespace lb::cpu {
namespace {

class OutputRowsProduct : public MapProduct {
 public:
  explicit OutputRowsProduct(PlanContext& context)
      : layer_(context.layer()),
        input_(given_rows(context, context.problem().input)),
        output_(context.keep<Coord>(context.problem().rows_out()), context.problem().rows_out()) {}

  void build() override { generate_rows(layer_, input_, output_); }
  std::span<const Coord> rows() const { return output_; }

 private:
  Layer layer_;
  std::span<const Coord> input_;
  std::span<Coord> output_;
};

Sides sides_of(PlanContext& context) {
  return {given_rows(context, context.problem().input), output_rows(context)};
}

class TableProduct : public MapProduct {
 public:
  TableProduct(PlanContext& context, Direction direction)
      : layer_(context.layer()),
        sides_(sides_of(context)),
        direction_(direction),
        entries_(context.keep<int32_t>(sides_.listed(direction).size() * layer_.window.taps())),
        slots_(context.scratch(sizeof(int32_t) *
                               CoordIndex::slot_count(std::ssize(sides_.searched(direction))))) {}

  void build() override {
    table_ = build_table(layer_, sides_, direction_, entries_, static_cast<int32_t*>(slots_));
  }
  Table table() const { return table_; }

 private:
  Layer layer_;
  Sides sides_;
  Direction direction_;
  int32_t* entries_;
  void* slots_;
  Table table_;
};

class PairsProduct : public MapProduct {
 public:
  explicit PairsProduct(PlanContext& context)
      : table_(neighbour_table(context, Direction::gather)),
        pairs_(context.keep<Pair>(context.problem().edges), context.problem().edges),
        starts_(context.keep<int32_t>(table_.taps + 1)) {}

  void build() override { build_pair_lists(table_, pairs_, starts_); }
  PairLists lists() const { return {pairs_.data(), starts_}; }

 private:
  Table table_;
  std::span<Pair> pairs_;
  int32_t* starts_;
};

}  // namespace

std::span<const Coord> given_rows(PlanContext& context, const SharedRows& rows) {
  return {context.given("coordinates", rows, rows->coords), rows->coords.size()};
}

std::span<const Coord> output_rows(PlanContext& context) {
  const Problem& problem = context.problem();
  if (!problem.layer.generates_rows()) return given_rows(context, problem.output);
  return context.product<OutputRowsProduct>("output rows", edges_key(problem, Direction::gather)).rows();
}

// The points' address is a safe name for them: a product keeps alive what it was given.
std::string edges_key(const Problem& problem, Direction direction) {
  const Layer& layer = problem.layer;
  const Window& window = layer.window;
  return text("{} of {} to {} at {} k{} s{} p{} d{} {} {}",
              direction == Direction::gather ? "inputs" : "outputs", problem.input ? problem.input->id : 0,
              problem.output ? problem.output->id : 0, static_cast<const void*>(problem.points.get()),
              axes_text(window.kernel), axes_text(window.stride), axes_text(window.padding),
              axes_text(window.dilation), name_of(layer.support), layer.is_transposed());
}

Table neighbour_table(PlanContext& context, Direction direction) {
  return context.product<TableProduct>("table", edges_key(context.problem(), direction), direction).table();
}

PairLists pair_lists(PlanContext& context) {
  return context.product<PairsProduct>("pairs", edges_key(context.problem(), Direction::gather)).lists();
}

std::optional<std::string> pair_list_obstacle(const Problem& problem) {
  if (std::in_range<int32_t>(problem.edges)) return std::nullopt;
  return text("pair lists hold at most {} edges", std::numeric_limits<int32_t>::max());
}

}  // namespace lb::cpu
