// Finding a layer's output rows, on either device.
#include <algorithm>
#include <bit>

#include "kernels/common/hardware.hpp"
#include "kernels/map/builders.hpp"
#include "kernels/map/hash.hpp"
#include "kernels/map/pairs.hpp"
#include "kernels/plan/task.hpp"

namespace latticebench {
namespace kernels {
namespace {

// The last output cell that the extent allows on an axis; negative if there is none.
int last_output_cell(const Layer& layer, int64_t extent, int axis) {
  const Window& window = layer.window;
  const int64_t last_input = extent - 1;
  const int64_t stride = window.stride[axis];
  const int64_t overhang =
      int64_t{window.dilation[axis]} * (window.kernel[axis] - 1) - 2 * int64_t{window.padding[axis]};
  int64_t last = last_input * stride + overhang;
  if (!layer.is_transposed()) last = last_input < overhang ? -1 : (last_input - overhang) / stride;
  return static_cast<int>(std::clamp<int64_t>(last, -1, INT32_MAX));
}

void require_room(int4* output, int capacity, Array scratch, size_t scratch_bytes) {
  require_count("the capacity", capacity);
  require_array("the output rows", output, sizeof(int4) * capacity);
  require_array("scratch", scratch, scratch_bytes);
}

std::vector<int> read_counts(DeviceKind device, const int32_t* found, size_t length, Stream stream) {
  if (device == DeviceKind::cpu) return {found, found + length};
  std::vector<int> counts(length);
  if constexpr (kHasCuda) download(counts.data(), found, sizeof(int32_t) * length, stream);
  return counts;
}

void copy_count(DeviceKind device, const int32_t* found, int32_t* target, [[maybe_unused]] Stream stream) {
  if (device == DeviceKind::cpu) *target = *found;
#ifndef LATTICEBENCH_CPU_ONLY
  if (device == DeviceKind::cuda)
    check(cudaMemcpyAsync(target, found, sizeof(int32_t), cudaMemcpyDeviceToDevice, stream), "counting rows");
#endif
}

size_t counts_bytes(const std::vector<Level>& levels) {
  return round_up(sizeof(int32_t) * levels.size(), Arena::kAlignment);
}

}  // namespace

const MapBuilders& map_builders(DeviceKind device) {
  require_built(device);
#ifndef LATTICEBENCH_CPU_ONLY
  static constexpr MapBuilders kGpu{generation_scratch_bytes,
                                    generate_rows,
                                    voxel_scratch_bytes,
                                    find_voxels,
                                    point_table_scratch_bytes,
                                    build_point_table,
                                    {hash_scratch_bytes, build_table_by_hash},
                                    pair_scratch_bytes,
                                    build_pair_lists};
  if (device == DeviceKind::cuda) return kGpu;
#endif
  return cpu::map_builders();
}

Generation generation_of(const Layer& layer, const RowSet& input) {
  Generation generation{input, layer.window, layer.is_transposed()};
  if (layer.support == Support::floor) generation.window = floor_window(layer.window.stride);
  if (const std::optional<Axes>& extent = layer.window.extent) {
    generation.lowest = {INT32_MIN, 0, 0, 0};
    generation.highest = {INT32_MAX, last_output_cell(layer, extent->x, 0),
                          last_output_cell(layer, extent->y, 1), last_output_cell(layer, extent->z, 2)};
  }
  // The input's fillers generate nothing.
  generation.highest.x = kFillerBatch - 1;
  return generation;
}

PointSet point_set_of(const Points& points) {
  return {points.positions, points.batch, points.count, std::bit_cast<double3>(points.origin),
          std::bit_cast<double3>(points.voxel)};
}

}  // namespace kernels

// A GPU needs more than the CPU, which keeps only the count there.
size_t output_rows_scratch_bytes(int capacity) {
  return kernels::map_builders(kDefaultDevice).generation_scratch_bytes(std::max(capacity, 0));
}

size_t output_rows_scratch_bytes(const Points& points, int capacity) {
  return kernels::map_builders(points.device)
      .voxel_scratch_bytes(std::max(points.count, 0), std::max(capacity, 0));
}

const int32_t* enqueue_output_rows(const Layer& layer, const Rows& input, int4* output, int capacity,
                                   Array scratch, Stream stream) {
  const Layer valid = kernels::resolved({.channels_in = 1,
                                         .channels_out = 1,
                                         .window = layer.window,
                                         .transposed = layer.transposed,
                                         .op = layer.op,
                                         .support = layer.support},
                                        false, Support::target);
  if (!valid.has_kernel_map())
    throw std::invalid_argument(name_of(layer.op) + " has no window that generates rows");
  kernels::require_count("the input", input.count);
  kernels::require_array("the input rows", input.coords, sizeof(int4) * input.count);
  const kernels::MapBuilders& builders = kernels::map_builders(input.device);
  kernels::require_room(output, capacity, scratch, builders.generation_scratch_bytes(std::max(capacity, 0)));
  return builders.generate_rows(kernels::generation_of(valid, {input.coords, input.count}), output, capacity,
                                scratch.data, stream);
}

const int32_t* enqueue_output_rows(const Points& points, int4* output, int capacity, Array scratch,
                                   Stream stream) {
  kernels::require_points(points);
  kernels::require_room(output, capacity, scratch, output_rows_scratch_bytes(points, capacity));
  return kernels::map_builders(points.device)
      .find_voxels(kernels::point_set_of(points), output, capacity, scratch.data, stream);
}

int find_output_rows(const Layer& layer, const Rows& input, int4* output, int capacity, Array scratch,
                     Stream stream) {
  const int32_t* count = enqueue_output_rows(layer, input, output, capacity, scratch, stream);
  return kernels::read_counts(input.device, count, 1, stream).front();
}

size_t levels_scratch_bytes(const std::vector<Level>& levels) {
  size_t most = 0;
  for (const Level& level : levels) most = std::max(most, output_rows_scratch_bytes(level.capacity));
  return kernels::counts_bytes(levels) + most;
}

void enqueue_levels(const std::vector<Level>& levels, const Rows& input, Array scratch, Stream stream) {
  kernels::require_array("scratch", scratch, levels_scratch_bytes(levels));
  auto* const found = scratch.as<int32_t>();
  Rows rows = input;
  for (size_t index = 0; index < levels.size(); ++index) {
    const auto& [layer, output, capacity] = levels[index];
    const int32_t* count = enqueue_output_rows(layer, rows, output, capacity,
                                               scratch.as<char>() + kernels::counts_bytes(levels), stream);
    kernels::copy_count(input.device, count, found + index, stream);
    rows = {output, capacity, input.device};
  }
}

std::vector<int> read_levels(const std::vector<Level>& levels, DeviceKind device, Array scratch,
                             Stream stream) {
  kernels::require_array("scratch", scratch, kernels::counts_bytes(levels));
  if (levels.empty()) return {};
  std::vector<int> counts = kernels::read_counts(device, scratch.as<int32_t>(), levels.size(), stream);
  size_t fitting = 0;
  while (fitting + 1 < levels.size() && counts[fitting] <= levels[fitting].capacity) ++fitting;
  counts.resize(fitting + 1);
  return counts;
}

int find_output_rows(const Points& points, int4* output, int capacity, Array scratch, Stream stream) {
  const int32_t* count = enqueue_output_rows(points, output, capacity, scratch, stream);
  return kernels::read_counts(points.device, count, 1, stream).front();
}

}  // namespace latticebench
