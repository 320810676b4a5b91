#include "variants/cpu/links.hpp"

#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/text.hpp"
#include "variants/cpu/point_table.hpp"

namespace lb::cpu {
namespace {

// Trilinear weights are left as whole numbers, which are exact; dividing by their sum cancels the scale.
std::vector<float> tap_weights(const Layer& layer) {
  const Window& window = layer.window;
  std::vector<float> weights(window.taps(), 1);
  if (layer.op != Op::trilinear_upsample) return weights;
  for (int tap = 0; tap < window.taps(); ++tap) {
    const Axes position = window.tap_position(tap);
    for (int axis = 0; axis < 3; ++axis) {
      const int stride = window.stride[axis];
      weights[tap] *= static_cast<float>(stride - std::abs(position[axis] - (stride - 1)));
    }
  }
  return weights;
}

// Regroups the edges by the rows of one side, with a counting sort.
class LinksProduct : public MapProduct {
 public:
  LinksProduct(PlanContext& context, Direction direction) : layer_(context.layer()), direction_(direction) {
    const Problem& problem = context.problem();
    if (layer_.is_global_pool()) {
      input_ = given_rows(context, problem.input);
      capacity_ = problem.rows_in();
    } else if (layer_.is_local_pool()) {
      table_ = neighbour_table(context, Direction::gather);
      tap_weights_ = tap_weights(layer_);
      capacity_ = problem.edges;
    } else {
      corners_ = point_table(context);
      capacity_ = corners_.points * corners_.per_point;
    }
    rows_ = direction == Direction::gather ? problem.rows_out() : problem.rows_in();
    starts_ = context.keep<int64_t>(rows_ + 2);
    links_ = context.keep<Link>(capacity_);
  }

  // Counts go two places up, so that the cursors, one place up, end as the starts.
  void build() override {
    std::fill_n(starts_, rows_ + 2, 0);
    for_each_edge([this](int64_t row, Link /*link*/) { ++starts_[row + 2]; });
    std::partial_sum(starts_, starts_ + rows_ + 2, starts_);
    if (starts_[rows_ + 1] > capacity_) {
      throw WrongAnswer(text("found {} edges, not {}", starts_[rows_ + 1], capacity_));
    }
    for_each_edge([this](int64_t row, Link link) { links_[starts_[row + 1]++] = link; });
  }

  Links links() const { return {starts_, links_}; }

 private:
  template <class Action>
  void for_each_edge(const Action& action) const {
    const auto visit = [&](int32_t input, int32_t output, float weight) {
      if (input == kNoRow || output == kNoRow) return;
      direction_ == Direction::gather ? action(output, {input, weight}) : action(input, {output, weight});
    };
    // Only one of the three sources is not empty.
    for (int32_t row = 0; row < std::ssize(input_); ++row) visit(row, input_[row].batch, 1);
    for (int32_t row = 0; row < table_.rows; ++row) {
      for (int tap = 0; tap < table_.taps; ++tap) visit(table_.of_tap(tap)[row], row, tap_weights_[tap]);
    }
    for (int32_t point = 0; point < corners_.points; ++point) {
      for (const Link& cell : corners_.of_point(point)) {
        layer_.op == Op::voxelize ? visit(point, cell.row, cell.weight) : visit(cell.row, point, cell.weight);
      }
    }
  }

  Layer layer_;
  Direction direction_;
  std::span<const Coord> input_;
  Table table_;
  std::vector<float> tap_weights_;
  PointTable corners_;
  int64_t rows_ = 0;
  int64_t capacity_ = 0;
  int64_t* starts_ = nullptr;
  Link* links_ = nullptr;
};

}  // namespace

Links links_of(PlanContext& context, Direction direction) {
  const Layer& layer = context.layer();
  const std::string key = text("{} {} {} {}", edges_key(context.problem(), direction), layer.is_global_pool(),
                               layer.op == Op::trilinear_upsample, name_of(layer.interpolation));
  return context.product<LinksProduct>("links", key, direction).links();
}

}  // namespace lb::cpu
