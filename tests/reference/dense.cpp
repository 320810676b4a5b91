#include "reference/dense.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

namespace lb::test {
namespace {

Axes axes_of(const Coord& cell) { return {cell.x, cell.y, cell.z}; }

// The row of each cell near the origin, or -1.
class Grid {
 public:
  explicit Grid(const Rows& rows) : rows_(rows.batches * kSide * kSide * kSide, -1) {
    for (int row = 0; row < rows.size(); ++row) rows_.at(index(rows.coords[row])) = row;
  }
  int at(const Coord& cell) const {
    return std::max({std::abs(cell.x), std::abs(cell.y), std::abs(cell.z)}) > kDenseReach
               ? -1
               : rows_[index(cell)];
  }

 private:
  static constexpr int kSide = 2 * kDenseReach + 1;
  static int index(const Coord& cell) {
    return ((cell.batch * kSide + cell.x + kDenseReach) * kSide + cell.y + kDenseReach) * kSide + cell.z +
           kDenseReach;
  }
  std::vector<int> rows_;
};

template <class Visit>
void for_cells(int batches, int reach, Visit visit) {
  for (int batch = 0; batch < batches; ++batch) {
    for (int x = -reach; x <= reach; ++x) {
      for (int y = -reach; y <= reach; ++y) {
        for (int z = -reach; z <= reach; ++z) visit(Coord{batch, x, y, z});
      }
    }
  }
}

bool is_clipped(const Layer& layer, const Coord& cell) {
  const auto& [kernel, stride, padding, dilation, extent] = layer.window;
  for (int a = 0; extent && a < 3; ++a) {
    const double size = (*extent)[a];
    const double end =
        layer.is_transposed()
            ? (size - 1) * stride[a] - 2 * padding[a] + dilation[a] * (kernel[a] - 1) + 1
            : std::floor((size + 2 * padding[a] - dilation[a] * (kernel[a] - 1) - 1) / stride[a]) + 1;
    if (axes_of(cell)[a] < 0 || axes_of(cell)[a] >= end) return true;
  }
  return false;
}

// The edges into every output cell, whatever the support.
std::map<Coord, std::vector<DenseEdge>> edges_by_cell(const Layer& layer, const Rows& input) {
  const Window& window = layer.window;
  const Grid grid(input);
  std::map<Coord, std::vector<DenseEdge>> edges;
  int reach = kDenseReach;
  for (int a = 0; a < 3; ++a) {
    reach = std::max(reach,
                     kDenseReach + std::max(window.padding[a], window.dilation[a] * (window.kernel[a] - 1)));
  }
  for (int tap = 0; tap < window.taps(); ++tap) {
    const Axes t = window.tap_position(tap);
    double weight = 1;
    for (int a = 0; layer.op == Op::trilinear_upsample && a < 3; ++a) {
      weight *= 1 - std::fabs(t[a] + 1.0 - window.stride[a]) / window.stride[a];
    }
    for_cells(input.batches, reach, [&](const Coord& coarse) {
      const auto along = [&](int a) {
        return window.stride[a] * axes_of(coarse)[a] + window.dilation[a] * t[a] - window.padding[a];
      };
      const Coord fine{coarse.batch, along(0), along(1), along(2)};
      const int row = grid.at(layer.is_transposed() ? coarse : fine);
      if (row >= 0) edges[layer.is_transposed() ? fine : coarse].push_back({0, tap, row, weight});
    });
  }
  return edges;
}

DenseMap window_map(const Layer& layer, const reference::Sites& sites) {
  std::map<Coord, std::vector<DenseEdge>> edges = edges_by_cell(layer, *sites.input);
  std::set<Coord> generated;
  if (layer.support == Support::floor) {
    for (const Coord& fine : sites.input->coords) {
      const auto along = [&](int a) {
        return static_cast<int>(std::floor(1.0 * axes_of(fine)[a] / layer.window.stride[a]));
      };
      generated.insert({fine.batch, along(0), along(1), along(2)});
    }
  } else {
    for (const auto& entry : edges) generated.insert(entry.first);
  }
  std::erase_if(generated, [&](const Coord& cell) { return is_clipped(layer, cell); });

  DenseMap map{{generated.begin(), generated.end()}};
  if (layer.support == Support::submanifold) map.output = sites.input->coords;
  if (layer.support == Support::target || layer.support == Support::inverse)
    map.output = sites.target->coords;
  for (int row = 0; row < std::ssize(map.output); ++row) {
    for (const DenseEdge& edge : edges[map.output[row]])
      map.edges.push_back({row, edge.tap, edge.input, edge.weight});
  }
  return map;
}

// How far the point lies above the cell's corner on each axis, in cells.
Point offset_from(const Points& points, int point, const Coord& cell) {
  Point offset{};
  for (int a = 0; a < 3; ++a) {
    offset[a] = (points.positions[point][a] - points.origin[a]) / points.voxel[a] - axes_of(cell)[a];
  }
  return offset;
}

bool all_within(const Point& offset, double low, double high) {
  return std::ranges::all_of(offset, [&](double value) { return value >= low && value < high; });
}

DenseMap voxelize_map(const Points& points) {
  DenseMap map;
  for_cells(points.batches, kDenseReach, [&](const Coord& cell) {
    for (int point = 0; point < points.size(); ++point) {
      if (points.batch[point] != cell.batch || !all_within(offset_from(points, point, cell), 0, 1)) continue;
      if (map.output.empty() || map.output.back() != cell) map.output.push_back(cell);
      map.edges.push_back({static_cast<int>(map.output.size()) - 1, 0, point});
    }
  });
  return map;
}

DenseMap devoxelize_map(const Layer& layer, const Rows& input, const Points& points) {
  const double reach = layer.interpolation == Interpolation::nearest ? 0.5 : 1;
  DenseMap map{std::vector<Coord>(points.size())};
  for (int point = 0; point < points.size(); ++point) {
    for (int row = 0; row < input.size(); ++row) {
      const Point offset = offset_from(points, point, input.coords[row]);
      if (points.batch[point] != input.coords[row].batch || !all_within(offset, -reach, reach)) continue;
      double tent = 1;
      for (const double part : offset) tent *= 1 - std::fabs(part);
      map.edges.push_back({point, 0, row, reach == 1 ? tent : 1});
    }
  }
  return map;
}

// [taps, in, out], with zeros between the groups.
std::vector<double> full_weights(const Layer& layer, const Arrays& inputs) {
  const int in = layer.channels_in;
  const int out = layer.channels_out;
  const int scale_groups = (in + layer.weight_group - 1) / layer.weight_group;
  std::vector<double> full;
  auto stored = inputs.at(Role::weights).begin();
  for (int tap = 0; tap < layer.window.taps(); ++tap) {
    for (int c = 0; c < in; ++c) {
      for (int n = 0; n < out; ++n) {
        full.push_back(c * layer.groups / in == n * layer.groups / out ? *stored++ : 0);
        if (layer.weights == Quantisation::none) continue;
        const int pair = (tap * scale_groups + c / layer.weight_group) * out + n;
        full.back() = inputs.at(Role::scales)[pair] * full.back() + inputs.at(Role::offsets)[pair];
      }
    }
  }
  return full;
}

std::vector<double> convolve(const Layer& layer, const DenseMap& map, const Arrays& inputs) {
  const int in = layer.channels_in;
  const int out = layer.channels_out;
  const std::vector<double>& features = inputs.at(Role::features);
  const std::vector<double> weights = full_weights(layer, inputs);
  std::vector<double> sums(map.output.size() * out);
  std::vector<double> squares(sums.size());
  for (const DenseEdge& edge : map.edges) {
    for (int c = 0; c < in; ++c) {
      for (int n = 0; n < out; ++n) {
        const double weight = weights[(edge.tap * in + c) * out + n];
        sums[edge.output * out + n] += features[edge.input * in + c] * weight;
        squares[edge.output * out + n] += weight * weight;
      }
    }
  }
  for (size_t i = 0; i < sums.size(); ++i) {
    if (layer.normalized && layer.window.kernel != Axes{1, 1, 1}) sums[i] /= std::sqrt(squares[i] + 1e-8);
    if (layer.bias) sums[i] += inputs.at(Role::bias)[i % out];
    if (layer.scale_shift)
      sums[i] = sums[i] * inputs.at(Role::channel_scale)[i % out] + inputs.at(Role::channel_shift)[i % out];
    if (layer.residual) sums[i] += inputs.at(Role::residual)[i];
    if (layer.relu) sums[i] = std::max(sums[i], 0.0);
  }
  return sums;
}

std::vector<double> pool(const Layer& layer, const DenseMap& map, const std::vector<double>& features) {
  const int width = layer.channels_in;
  std::vector<double> sums(map.output.size() * width);
  std::vector<double> maxima(sums.size(), -std::numeric_limits<double>::infinity());
  std::vector<double> weights(sums.size());
  for (const DenseEdge& edge : map.edges) {
    for (int c = 0; c < width; ++c) {
      const int i = edge.output * width + c;
      sums[i] += edge.weight * features[edge.input * width + c];
      maxima[i] = std::max(maxima[i], features[edge.input * width + c]);
      weights[i] += edge.weight;
    }
  }
  const std::set<Op> averages{Op::avg_pool, Op::pool_transposed, Op::trilinear_upsample, Op::global_avg_pool};
  for (size_t i = 0; i < sums.size(); ++i) {
    if (weights[i] == 0) continue;
    if (layer.op == Op::max_pool || layer.op == Op::global_max_pool) sums[i] = maxima[i];
    if (averages.contains(layer.op) || (layer.op == Op::voxelize && layer.reduce == Reduce::mean))
      sums[i] /= weights[i];
  }
  return sums;
}

}  // namespace

Arrays arrays_of(const Operands& operands) {
  Arrays arrays;
  for (const auto& [role, tensor] : operands) arrays[role] = tensor.values();
  return arrays;
}

DenseMap dense_map(const Layer& layer, const reference::Sites& sites) {
  if (layer.has_kernel_map()) return window_map(layer, sites);
  if (layer.op == Op::voxelize) return voxelize_map(*sites.points);
  if (layer.op == Op::devoxelize) return devoxelize_map(layer, *sites.input, *sites.points);
  DenseMap map;
  for (int batch = 0; batch < sites.input->batches; ++batch) map.output.push_back({batch});
  for (int row = 0; row < sites.input->size(); ++row)
    map.edges.push_back({sites.input->coords[row].batch, 0, row});
  return map;
}

std::vector<double> dense_forward(const Layer& layer, const DenseMap& map, const Arrays& inputs) {
  return layer.is_conv() ? convolve(layer, map, inputs) : pool(layer, map, inputs.at(Role::features));
}

double dense_slope(const Layer& layer, const DenseMap& map, Arrays inputs, Role role,
                   const std::vector<double>& direction, const std::vector<double>& gradient) {
  constexpr double kStep = 1e-7;
  const auto moved = [&](double step) {
    for (size_t i = 0; i < direction.size(); ++i) inputs.at(role).at(i) += step * direction[i];
    return dense_forward(layer, map, inputs);
  };
  const std::vector<double> above = moved(kStep);
  const std::vector<double> below = moved(-2 * kStep);
  double slope = 0;
  for (size_t i = 0; i < gradient.size(); ++i)
    slope += gradient[i] * (above.at(i) - below.at(i)) / (2 * kStep);
  return slope;
}

}  // namespace lb::test
