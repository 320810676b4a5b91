// Variants that find their own edges, by the plainest search, and some that abuse the once-per-map step.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string_view>

#include "plain_conv.hpp"

namespace lb::test {
namespace {

using Cell = std::array<int32_t, 4>;

Cell cell_at(const int32_t* coords, int64_t row) {
  return {coords[4 * row], coords[4 * row + 1], coords[4 * row + 2], coords[4 * row + 3]};
}

std::map<Cell, int32_t> index_of(const int32_t* coords, int64_t rows) {
  std::map<Cell, int32_t> index;
  for (int32_t row = 0; row < rows; ++row) index[cell_at(coords, row)] = row;
  return index;
}

void write_table(const lb_call& call, int32_t* table) {
  const lb_problem& problem = *call.problem;
  const std::map<Cell, int32_t> index = index_of(call.coords_in, problem.rows_in);
  for (int tap = 0; tap < problem.taps; ++tap) {
    for (int64_t row = 0; row < problem.rows_out; ++row) {
      Cell cell = cell_at(call.coords_out, row);
      for (int axis = 2, rest = tap; axis >= 0; rest /= problem.kernel[axis--])
        cell[axis + 1] += problem.dilation[axis] * (rest % problem.kernel[axis]) - problem.padding[axis];
      const auto found = index.find(cell);
      *table++ = found == index.end() ? -1 : found->second;
    }
  }
}

const char* submanifold_only(const lb_problem* problem) {
  return std::string_view(problem->support) == "submanifold" ? nullptr : "is submanifold only";
}

const char* plan_conv(const lb_problem* problem, const char* config, lb_plan* plan) {
  if (const char* reason = plain_plan(problem, config, plan)) return reason;
  plan->maps = LB_GIVEN_COORDS;
  plan->schedule_bytes = sizeof(int32_t) * problem->taps * problem->rows_out;
  plan->schedule_name = "table";
  return submanifold_only(problem);
}

const char* schedule_table(const lb_call* call) {
  if (call->features != nullptr || call->weights != nullptr) return "sees an operand";
  write_table(*call, static_cast<int32_t*>(call->schedule));
  return nullptr;
}

const char* convolve(const lb_call* call) {
  PlainConv conv(*call);
  conv.table = static_cast<const int32_t*>(call->schedule);
  for (int64_t element = 0; element < conv.elements(); ++element) conv.write(element);
  return nullptr;
}

lb_variant scheduled(const char* name, decltype(lb_variant::launch) launch,
                     decltype(lb_variant::schedule) schedule) {
  lb_variant variant = plain_variant(name, "cpu", launch, plan_conv);
  variant.schedule = schedule;
  return variant;
}

const char* convolve_and_scribble(const lb_call* call) {
  convolve(call);
  *static_cast<int32_t*>(call->schedule) = 0;
  return nullptr;
}

const char* schedule_only_once(const lb_call* call) {
  static const void* built = nullptr;
  if (built != call->schedule) schedule_table(call);
  built = call->schedule;
  return nullptr;
}

const char* plan_map(const lb_problem* problem, const char* config, lb_plan* plan) {
  if (std::string_view(config) == "copied") plan->maps = LB_TABLE;
  return std::string_view(problem->layout) == "table" ? submanifold_only(problem) : "makes tables only";
}

const char* launch_map(const lb_call* call) {
  write_table(*call, call->output_table);
  return nullptr;
}

const char* plan_voxels(const lb_problem* problem, const char* /*config*/, lb_plan* plan) {
  plan->maps = LB_COORDS;
  const bool voxelises = std::string_view(problem->op) == "voxelize";
  const bool is_plain = std::string_view(voxelises ? problem->reduce : problem->interpolation) ==
                        (voxelises ? "sum" : "nearest");
  return is_plain ? nullptr : "weighs nothing";
}

const char* launch_voxels(const lb_call* call) {
  const lb_problem& problem = *call->problem;
  const bool voxelises = std::string_view(problem.op) == "voxelize";
  const auto index =
      voxelises ? index_of(call->coords_out, problem.rows_out) : index_of(call->coords_in, problem.rows_in);
  const int64_t width = problem.channels_in;
  auto* const output = static_cast<float*>(call->output);
  std::fill_n(output, problem.rows_out * width, 0.0F);
  for (int64_t point = 0; point < (voxelises ? problem.rows_in : problem.rows_out); ++point) {
    Cell cell{call->point_batch[point]};
    for (int axis = 0; axis < 3; ++axis) {
      const double place = (call->points[3 * point + axis] - problem.origin[axis]) / problem.voxel[axis];
      cell[axis + 1] = static_cast<int32_t>(std::floor(voxelises ? place : place + 0.5));
    }
    const auto voxel = index.find(cell);
    if (voxel == index.end()) continue;
    const float* source =
        static_cast<const float*>(call->features) + width * (voxelises ? point : voxel->second);
    float* target = output + width * (voxelises ? voxel->second : point);
    for (int64_t channel = 0; channel < width; ++channel) target[channel] += source[channel];
  }
  return nullptr;
}

}  // namespace
}  // namespace lb::test

const lb_plugin* latticebench_plugin() {
  using namespace lb::test;
  static const std::array<lb_variant, 5> variants{
      scheduled("own_table", convolve, schedule_table),
      scheduled("scribbling", convolve_and_scribble, schedule_table),
      scheduled("built_once", convolve, schedule_only_once),
      lb_variant{"own_map", "", "cpu", "map", "forward", "fp32", "searched copied", plan_map, nullptr,
                 launch_map},
      lb_variant{"own_voxels", "", "cpu", "voxelize devoxelize", "forward", "fp32", "", plan_voxels, nullptr,
                 launch_voxels}};
  static const lb_plugin plugin{LB_PLUGIN_VERSION, variants.size(), variants.data()};
  return &plugin;
}
