#include "kernels/cpu/links.hpp"

#include <numeric>

#include "kernels/cpu/coord_index.hpp"

namespace latticebench::kernels::cpu {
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

// Where a layer's edges come from: one of the three is not empty.
struct EdgeSource {
  RowSet batched;
  int batches = 0;
  Table gather;
  std::vector<float> tap_weights;
  PointEdges points;
  bool points_are_inputs = false;

  // Calls action(input, output, weight).
  template <class Action>
  void for_each_edge(const Action& action) const {
    for (int32_t row = 0; row < batched.count; ++row) {
      if (const int batch = batched.coords[row].x; batch >= 0 && batch < batches) action(row, batch, 1.0F);
    }
    for (int32_t row = 0; row < gather.rows; ++row) {
      for (int tap = 0; tap < gather.taps; ++tap) action(gather.of_tap(tap)[row], row, tap_weights[tap]);
    }
    for (int32_t point = 0; point < points.table.rows; ++point) {
      for (int64_t corner = 0; corner < points.table.taps; ++corner) {
        const int64_t at = corner * points.table.rows + point;
        const float weight = points.weights == nullptr ? 1 : points.weights[at];
        const int32_t voxel = points.table.entries[at];
        points_are_inputs ? action(point, voxel, weight) : action(voxel, point, weight);
      }
    }
  }
};

EdgeSource edge_source_of(Call& call) {
  const Layer& layer = call.layer;
  if (layer.is_global_pool()) return {.batched = input_rows(call.task), .batches = call.task.rows_out};
  if (layer.is_local_pool())
    return {.gather = neighbour_table(call, Direction::gather), .tap_weights = tap_weights(layer)};
  return {.points = point_edges(call), .points_are_inputs = layer.op == Op::voxelize};
}

PartKey links_key(const Task& task, Direction direction) {
  const Layer& layer = task.layer;
  const PartKey edges = layer.is_global_pool()  ? batches_key(task)
                        : layer.is_local_pool() ? pairs_key(task)
                                                : points_key(task);
  return edges.with(direction, layer.op == Op::trilinear_upsample, layer.is_global_pool());
}

}  // namespace

// A counting sort. Counts go two places up, so that the cursors, one place up, end as the starts.
Links links_of(Call& call, Direction direction) {
  return call.parts.find("links", links_key(call.task, direction), [&] {
    const bool gathers = direction == Direction::gather;
    const int64_t rows = gathers ? call.task.rows_out : call.task.rows_in, capacity = call.task.most_edges;
    const EdgeSource source = edge_source_of(call);
    auto* starts = call.parts.keep<int64_t>(rows + 2);
    Link* links = call.parts.keep<Link>(capacity);
    call.parts.built_by([=](Stream /*stream*/) {
      const auto for_each_link = [&](const auto& action) {
        source.for_each_edge([&](int32_t input, int32_t output, float weight) {
          if (input != kNoRow && output != kNoRow)
            action(gathers ? output : input, Link{gathers ? input : output, weight});
        });
      };
      std::fill_n(starts, rows + 2, 0);
      for_each_link([&](int64_t row, Link /*link*/) { ++starts[row + 2]; });
      std::partial_sum(starts, starts + rows + 2, starts);
      require_room_for(starts[rows + 1], capacity);
      for_each_link([&](int64_t row, Link link) { links[starts[row + 1]++] = link; });
    });
    return Links{starts, links};
  });
}

}  // namespace latticebench::kernels::cpu
