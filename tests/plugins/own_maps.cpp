// Variants that find their own edges, by the plainest search, and some that abuse the once-per-map step.
#include <array>
#include <cmath>
#include <string_view>

#include "each.hpp"

namespace lb::test {
namespace {

struct Cell {
  int32_t batch, axes[3];
};

LB_ANYWHERE int32_t row_of(const Cell& cell, const int32_t* coords, int64_t rows) {
  for (int32_t row = 0; row < rows; ++row, coords += 4) {
    if (coords[0] == cell.batch && coords[1] == cell.axes[0] && coords[2] == cell.axes[1] &&
        coords[3] == cell.axes[2]) {
      return row;
    }
  }
  return -1;
}

const char* write_table(const lb_call* call, int32_t* table) {
  const lb_problem problem = *call->problem;
  const int32_t *coords_in = call->coords_in, *coords_out = call->coords_out;
  return each(call, problem.rows_out, [=] LB_ANYWHERE(int64_t row) {
    for (int tap = 0; tap < problem.taps; ++tap) {
      Cell cell{coords_out[4 * row], {}};
      for (int axis = 2, rest = tap; axis >= 0; rest /= problem.kernel[axis--]) {
        const int offset = problem.dilation[axis] * (rest % problem.kernel[axis]) - problem.padding[axis];
        cell.axes[axis] = coords_out[4 * row + 1 + axis] + offset;
      }
      table[tap * problem.rows_out + row] = row_of(cell, coords_in, problem.rows_in);
    }
  });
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
  return write_table(call, static_cast<int32_t*>(call->schedule));
}

const char* convolve(const lb_call* call) {
  PlainConv conv(*call);
  conv.table = static_cast<const int32_t*>(call->schedule);
  return each(call, conv.elements(), [=] LB_ANYWHERE(int64_t element) { conv.write(element); });
}

lb_variant scheduled(const char* name, decltype(lb_variant::launch) launch,
                     decltype(lb_variant::schedule) schedule) {
  lb_variant variant = plain_variant(name, kDevice, launch, plan_conv);
  variant.schedule = schedule;
  return variant;
}

const char* convolve_and_scribble(const lb_call* call) {
  convolve(call);
  auto* const table = static_cast<int32_t*>(call->schedule);
  return each(call, 1, [=] LB_ANYWHERE(int64_t) { *table = 0; });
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

const char* launch_map(const lb_call* call) { return write_table(call, call->output_table); }

const char* plan_voxels(const lb_problem* problem, const char* /*config*/, lb_plan* plan) {
  plan->maps = LB_COORDS;
  const bool voxelises = std::string_view(problem->op) == "voxelize";
  const bool is_plain = std::string_view(voxelises ? problem->reduce : problem->interpolation) ==
                        (voxelises ? "sum" : "nearest");
  return is_plain ? nullptr : "weighs nothing";
}

const char* launch_voxels(const lb_call* call) {
  const lb_call arrays = *call;
  const lb_problem problem = *call->problem;
  const bool voxelises = std::string_view(problem.op) == "voxelize";
  const int32_t* voxels = voxelises ? call->coords_out : call->coords_in;
  const int64_t voxel_count = voxelises ? problem.rows_out : problem.rows_in;
  const int64_t point_count = voxelises ? problem.rows_in : problem.rows_out;
  const int64_t width = problem.channels_in;
  return each(call, width, [=] LB_ANYWHERE(int64_t channel) {
    const float* source = static_cast<const float*>(arrays.features) + channel;
    float* target = static_cast<float*>(arrays.output) + channel;
    for (int64_t row = 0; row < problem.rows_out; ++row) target[width * row] = 0;
    for (int64_t point = 0; point < point_count; ++point) {
      Cell cell{arrays.point_batch[point], {}};
      for (int axis = 0; axis < 3; ++axis) {
        const double place = (arrays.points[3 * point + axis] - problem.origin[axis]) / problem.voxel[axis];
        cell.axes[axis] = static_cast<int32_t>(std::floor(voxelises ? place : place + 0.5));
      }
      const int64_t voxel = row_of(cell, voxels, voxel_count);
      if (voxel >= 0)
        target[width * (voxelises ? voxel : point)] += source[width * (voxelises ? point : voxel)];
    }
  });
}

}  // namespace
}  // namespace lb::test

const lb_plugin* latticebench_plugin() {
  using namespace lb::test;
  static const std::array<lb_variant, 5> variants{
      scheduled("own_table", convolve, schedule_table),
      scheduled("scribbling", convolve_and_scribble, schedule_table),
      scheduled("built_once", convolve, schedule_only_once),
      lb_variant{"own_map", "", kDevice, "map", "forward", "fp32", "searched copied", plan_map, nullptr,
                 launch_map, nullptr},
      lb_variant{"own_voxels", "", kDevice, "voxelize devoxelize", "forward", "fp32", "", plan_voxels,
                 nullptr, launch_voxels, nullptr}};
  static const lb_plugin plugin{LB_PLUGIN_VERSION, variants.size(), variants.data()};
  return &plugin;
}
