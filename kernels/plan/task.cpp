#include "kernels/plan/task.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace latticebench::kernels {
namespace {

bool has_points(const Layer& layer) { return layer.op == Op::voxelize || layer.op == Op::devoxelize; }

bool keeps_rows(const Sites& sites) {
  const Rows &input = sites.input, &output = sites.output;
  return input.count == output.count &&
         (input.coords == output.coords || (input.id != 0 && input.id == output.id));
}

// A tap joins each row to one other at most.
int64_t edge_bound(const Layer& layer, int64_t rows_in, int64_t rows_out) {
  if (layer.has_kernel_map()) return layer.window.taps() * std::min(rows_in, rows_out);
  if (layer.op != Op::devoxelize) return rows_in;
  return rows_out * (layer.interpolation == Interpolation::nearest ? 1 : 8);
}

double guessed_edges(const Layer& layer, double rows_in, double rows_out) {
  const Window& window = layer.window;
  const double cells = 1.0 * window.stride.x * window.stride.y * window.stride.z;
  if (cells > 1) return (layer.is_transposed() ? rows_out : rows_in) * window.taps() / cells;
  // In a LiDAR scan, about 6 of a cell's 26 neighbours are there.
  return rows_out * (1 + (window.taps() - 1) * 6.0 / 26);
}

}  // namespace

DeviceKind device_of(const Layer& layer, const Sites& sites) {
  return layer.op == Op::voxelize ? sites.points.device : sites.input.device;
}

Layer resolved(Layer layer, bool keeps_rows, Support otherwise) {
  if (layer.transposed && (layer.op == Op::conv || layer.op == Op::avg_pool)) {
    layer.op = layer.op == Op::conv ? Op::conv_transposed : Op::pool_transposed;
  }
  if (Layer{.op = layer.op}.is_transposed()) layer.transposed = false;
  if (layer.op == Op::map) layer.channels_in = layer.channels_out = 1;
  Window& window = layer.window;
  if (!layer.has_kernel_map()) {
    window = kPointWindow;
    layer.support = Support::submanifold;
  }
  for (int axis = 0; axis < 3; ++axis) {
    // Clamped, so that what why_invalid is about to refuse cannot overflow.
    const int stride = std::clamp(window.stride[axis], 1, kLongestStep);
    if (layer.op == Op::trilinear_upsample) {
      window.kernel[axis] = 2 * stride - 1;
      window.padding[axis] = stride - 1;
      window.dilation[axis] = 1;
    }
    if (window.padding[axis] != kDefaultPadding) continue;
    const int kernel = std::clamp(window.kernel[axis], 1, kMostTaps);
    window.padding[axis] =
        default_padding({kernel, 1, 1}, {std::clamp(window.dilation[axis], 1, kLongestStep), 1, 1}).x;
  }
  if (layer.has_kernel_map() && layer.support == Support::submanifold &&
      !(keeps_rows && window.keeps_rows_in_place())) {
    layer.support = otherwise;
  }
  if (const auto cause = why_invalid(layer)) throw std::invalid_argument(*cause);
  return layer;
}

Task::Task(const Layer& described, const Sites& given, const Hardware& target)
    : layer(resolved(described, keeps_rows(given), Support::target)),
      sites(given),
      hardware(target),
      rows_in(layer.op == Op::voxelize ? sites.points.count : sites.input.count),
      rows_out(layer.op == Op::devoxelize ? sites.points.count : sites.output.count),
      most_edges(edge_bound(layer, rows_in, rows_out)),
      finds_output(sites.output.coords == nullptr && (layer.generates_rows() || layer.op == Op::voxelize)) {
  require_count("the input", rows_in);
  require_count("the output", rows_out);
  if (std::isnan(sites.density)) throw std::invalid_argument("the density is not a number");
  if (sites.most_edges >= 0) most_edges = std::min(most_edges, sites.most_edges);
  const auto bound = static_cast<double>(most_edges);
  const double guess = layer.has_kernel_map() ? guessed_edges(layer, rows_in, rows_out) : bound;
  edges = std::llround(std::min(bound, sites.density >= 0 ? sites.density * rows_out : guess));
}

void Task::require_coordinates() const {
  const auto require_device = [&](const char* name, DeviceKind device) {
    if (device == hardware.kind) return;
    throw std::invalid_argument(std::string(name) + ": on the device " + name_of(device) +
                                ", but the input is on " + name_of(hardware.kind));
  };
  if (layer.op != Op::voxelize) require_array("the input rows", sites.input.coords, sizeof(int4) * rows_in);
  const bool writes_rows = layer.op == Op::map && layer.generates_rows();
  if ((layer.has_kernel_map() || layer.op == Op::voxelize) && !finds_output && !writes_rows) {
    require_array("the output rows", sites.output.coords, sizeof(int4) * rows_out);
    require_device("the output rows", sites.output.device);
  }
  if (!has_points(layer)) return;
  require_points(sites.points);
  require_device("the points", sites.points.device);
}

void require_points(const Points& points) {
  require_count("the points", points.count);
  require_array("the points' positions", points.positions, 3 * sizeof(double) * points.count,
                alignof(double));
  require_array("the points' batch", points.batch, sizeof(int32_t) * points.count, alignof(int32_t));
  for (int axis = 0; axis < 3; ++axis) {
    if (points.voxel[axis] > 0 && std::isfinite(points.voxel[axis]) && std::isfinite(points.origin[axis]))
      continue;
    throw std::invalid_argument("the voxel size must be positive and finite, and the origin finite");
  }
}

void require_count(const char* name, int count) {
  if (count >= 0 && count <= kMostRows) return;
  throw std::invalid_argument(std::string(name) + ": a count of " + std::to_string(count) +
                              " is negative or past the limit of " + std::to_string(kMostRows));
}

void require_array(const char* name, Array array, size_t bytes, size_t alignment) {
  if (bytes == 0) return;
  const auto refuse = [&](const std::string& cause) { throw std::invalid_argument(name + (": " + cause)); };
  if (array.data == nullptr) refuse("is null");
  if (reinterpret_cast<uintptr_t>(array.data) % alignment != 0) {
    refuse("is not aligned to " + std::to_string(alignment) + " bytes");
  }
  if (array.bytes < bytes)
    refuse("has " + std::to_string(array.bytes) + " bytes, and needs " + std::to_string(bytes));
}

}  // namespace latticebench::kernels
