#include "variants/python/problem_json.hpp"

#include <latticebench/plugin.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/operands.hpp"

namespace lb::python {
namespace {

struct Slot {
  const char* name;
  size_t offset;
};
#define LB_SLOT(field) \
  Slot { #field, offsetof(lb_call, field) }

// By Role.
constexpr std::array<Slot, kRoleCount> kOperandSlots{LB_SLOT(features),
                                                     LB_SLOT(weights),
                                                     LB_SLOT(bias),
                                                     LB_SLOT(scales),
                                                     LB_SLOT(offsets),
                                                     LB_SLOT(grad_output),
                                                     LB_SLOT(saved_output),
                                                     LB_SLOT(channel_scale),
                                                     LB_SLOT(channel_shift),
                                                     LB_SLOT(residual),
                                                     LB_SLOT(output),
                                                     LB_SLOT(grad_features),
                                                     LB_SLOT(grad_weights),
                                                     LB_SLOT(grad_bias),
                                                     LB_SLOT(output_coords),
                                                     LB_SLOT(output_table),
                                                     LB_SLOT(output_pair_starts),
                                                     LB_SLOT(output_pairs)};
static_assert(kOperandSlots.back().offset == offsetof(lb_call, output_pairs), "a role has no slot");

Json axes_json(const Axes& axes) { return {axes.x, axes.y, axes.z}; }

}  // namespace

Json problem_json(const Problem& problem, const DeviceInfo& device) {
  const Layer& layer = problem.layer;
  const Window& window = layer.window;
  const SharedPoints& points = problem.points;
  return {{"op", name_of(layer.op)},
          {"pass_", name_of(layer.pass)},
          {"dtype", name_of(layer.dtype)},
          {"support", name_of(layer.support)},
          {"transposed", layer.is_transposed()},
          {"kernel", axes_json(window.kernel)},
          {"stride", axes_json(window.stride)},
          {"padding", axes_json(window.padding)},
          {"dilation", axes_json(window.dilation)},
          {"extent", window.extent ? axes_json(*window.extent) : Json()},
          {"taps", window.taps()},
          {"channels_in", layer.channels_in},
          {"channels_out", layer.channels_out},
          {"groups", layer.groups},
          {"bias", layer.bias},
          {"scale_shift", layer.scale_shift},
          {"residual", layer.residual},
          {"relu", layer.relu},
          {"normalized", layer.normalises()},
          {"weights", name_of(layer.weights)},
          {"weight_group", layer.weight_group},
          {"layout", name_of(layer.layout)},
          {"reduce", name_of(layer.reduce)},
          {"interpolation", name_of(layer.interpolation)},
          {"voxel", points ? Json(points->voxel) : Json()},
          {"origin", points ? Json(points->origin) : Json()},
          {"rows_in", problem.rows_in()},
          {"rows_out", problem.rows_out()},
          {"edges", problem.edges},
          {"batches", problem.batches()},
          {"device", device.option()},
          {"compute_capability", device.compute_capability},
          {"processors", device.processors}};
}

Json bounds_json(const Problem& problem) {
  Json bounds = Json::array();
  for (const SharedRows& rows : {problem.input, problem.layer.generates_rows() ? nullptr : problem.output}) {
    if (!rows || rows->coords.empty()) continue;
    Json lowest, highest;
    for (const auto axis : {&Coord::x, &Coord::y, &Coord::z}) {
      const auto [low, high] = std::ranges::minmax(rows->coords, {}, axis);
      lowest.push_back(low.*axis);
      highest.push_back(high.*axis);
    }
    bounds.push_back({lowest, highest});
  }
  return bounds;
}

Json call_layout(const Problem& problem) {
  Json arrays;
  const auto add = [&](const Slot& slot, const char* kind, Element element, const Shape& shape) {
    arrays[slot.name] = {
        {"offset", slot.offset}, {"kind", kind}, {"element", name_of(element)}, {"shape", shape}};
  };
  for (const auto& operands : {inputs_of(problem), outputs_of(problem)}) {
    for (const auto& [role, element, shape] : operands)
      add(kOperandSlots.at(static_cast<size_t>(role)), is_output(role) ? "output" : "input", element, shape);
  }
  const int64_t taps = problem.layer.window.taps(), rows_in = problem.rows_in(),
                rows_out = problem.rows_out();
  if (problem.input) add(LB_SLOT(coords_in), "map", Element::i32, {rows_in, 4});
  if (problem.output) add(LB_SLOT(coords_out), "map", Element::i32, {rows_out, 4});
  add(LB_SLOT(table), "map", Element::i32, {taps, rows_out});
  add(LB_SLOT(reversed_table), "map", Element::i32, {taps, rows_in});
  add(LB_SLOT(pairs), "map", Element::i32, {problem.edges, 2});
  add(LB_SLOT(pair_starts), "map", Element::i32, {taps + 1});
  if (problem.points) {
    add(LB_SLOT(points), "map", Element::f64, {problem.points->size(), 3});
    add(LB_SLOT(point_batch), "map", Element::i32, {problem.points->size()});
  }
  return {
      {"stream", offsetof(lb_call, stream)}, {"schedule", offsetof(lb_call, schedule)}, {"arrays", arrays}};
}

}  // namespace lb::python
