#include "variants/cuda/map/sites.hpp"

#include <algorithm>

#include "variants/cuda/bridge.hpp"

namespace lb::cuda {
namespace {

// The last output cell that the extent allows on an axis; negative if there is none.
int last_output_cell(const Layer& layer, int axis) {
  const Window& window = layer.window;
  const int64_t last_input = int64_t{window.extent.value()[axis]} - 1;
  const int64_t stride = window.stride[axis];
  const int64_t overhang =
      int64_t{window.dilation[axis]} * (window.kernel[axis] - 1) - 2 * int64_t{window.padding[axis]};
  int64_t last = last_input * stride + overhang;
  if (!layer.is_transposed()) last = last_input < overhang ? -1 : (last_input - overhang) / stride;
  return static_cast<int>(std::clamp<int64_t>(last, -1, INT32_MAX));
}

}  // namespace

kernels::RowSet given_rows(PlanContext& context, const SharedRows& rows) {
  static_assert(sizeof(Coord) == sizeof(int4));
  const void* coords = context.given("coordinates", rows, rows->coords);
  return {static_cast<const int4*>(coords), static_cast<int>(rows->size())};
}

kernels::Generation generation_of(const Layer& layer, const kernels::RowSet& input) {
  kernels::Generation generation{input, window_of(layer.window), layer.is_transposed()};
  if (layer.support == Support::floor) generation.window = kernels::floor_window(generation.window.stride);
  if (layer.window.extent) {
    generation.lowest = {INT32_MIN, 0, 0, 0};
    generation.highest = {INT32_MAX, last_output_cell(layer, 0), last_output_cell(layer, 1),
                          last_output_cell(layer, 2)};
  }
  return generation;
}

kernels::Lookup lookup_between(const Layer& layer, const kernels::RowSet& input,
                               const kernels::RowSet& output, Direction direction) {
  const kernels::Window window = window_of(layer.window);
  if (direction == Direction::gather) return {output, input, window, !layer.is_transposed()};
  return {input, output, window, layer.is_transposed()};
}

}  // namespace lb::cuda
