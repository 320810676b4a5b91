#include "reference/random_cases.hpp"

#include <cmath>
#include <limits>

#include "sweep/layer_file.hpp"
#include "sweep/layer_keys.hpp"

namespace lb::test {
namespace {

int between(Random& random, int low, int high) { return static_cast<int>(random.integer(low, high)); }
bool one_in(Random& random, int count) { return between(random, 1, count) == 1; }

template <class Enum>
Enum any_of(Random& random) {
  return static_cast<Enum>(random.bits() % names_of(Enum{}).size());
}

Axes random_axes(Random& random, int low, int high) {
  return {between(random, low, high), between(random, low, high), between(random, low, high)};
}

void draw_window(Random& random, Layer& layer) {
  Window& window = layer.window;
  layer.support = any_of<Support>(random);
  window = {random_axes(random, 1, 4), random_axes(random, 1, 3), random_axes(random, 0, 2),
            random_axes(random, 1, 2)};
  if (one_in(random, 8)) window.kernel = {1, 1, 1};
  if (layer.support == Support::submanifold) {
    window.stride = {1, 1, 1};
    for (int axis = 0; axis < 3; ++axis) window.kernel[axis] |= 1;
  }
  if (one_in(random, 2)) window.padding = default_padding(window.kernel, window.dilation);
  if (one_in(random, 4)) window.extent = random_axes(random, 2, 4);
  for (int axis = 0; layer.op == Op::trilinear_upsample && axis < 3; ++axis) {
    window.kernel[axis] = 2 * window.stride[axis] - 1;
    window.padding[axis] = window.stride[axis] - 1;
    window.dilation[axis] = 1;
  }
}

void draw_convolution(Random& random, Layer& layer) {
  layer.groups = one_in(random, 2) ? 1 : between(random, 2, 4);
  const int widest = layer.groups > 1 && one_in(random, 3) ? 1 : 5;
  layer.channels_in = layer.groups * between(random, 1, widest);
  layer.channels_out = layer.groups * between(random, 1, widest);
  layer.bias = one_in(random, 2);
  layer.normalized = one_in(random, 3);
  layer.relu = one_in(random, 3);
  if (one_in(random, 2)) layer.weights = any_of<Quantisation>(random);
  if (layer.weights != Quantisation::none) layer.channels_in = between(random, 30, 70);
  if (layer.is_backward()) return;
  layer.scale_shift = one_in(random, 3);
  layer.residual = one_in(random, 3);
}

Layer random_layer(Random& random, Op op, Pass pass) {
  Layer layer = bare_layer(op, pass);
  if (layer.has_kernel_map()) draw_window(random, layer);
  if (op == Op::map) {
    layer.layout = any_of<MapLayout>(random);
    return layer;
  }
  layer.dtype = any_of<Dtype>(random);
  layer.channels_in = layer.channels_out = between(random, 1, 5);
  if (layer.is_conv()) draw_convolution(random, layer);
  if (op == Op::voxelize) layer.reduce = any_of<Reduce>(random);
  if (op == Op::devoxelize) layer.interpolation = any_of<Interpolation>(random);
  return layer;
}

// A third of the coordinates lie exactly on a cell's face or at its middle, and a few are not finite.
SharedPoints random_points(Random& random, int batches) {
  Points points{.batches = batches, .voxel = {0.5, 0.25, 2}, .origin = {1, -3, 0.125}};
  for (int count = between(random, 0, 80); count > 0; --count) {
    Point point{};
    for (int axis = 0; axis < 3; ++axis) {
      const double cells = one_in(random, 3) ? between(random, -4, 4) / 2.0 : random.real(-2, 2);
      point[axis] = points.origin[axis] + cells * points.voxel[axis];
    }
    if (one_in(random, 15)) point[count % 3] = one_in(random, 2) ? std::nan("") : -HUGE_VAL;
    points.positions.push_back(point);
    points.batch.push_back(between(random, 0, batches - 1));
  }
  return std::make_shared<const Points>(points);
}

}  // namespace

std::string RandomCase::text() const { return layer_file_text({layer}); }

SharedRows random_rows(Random& random, int reach, double density, int batches) {
  const int side = 2 * reach + 1;
  std::vector<Coord> coords;
  for (int cell = 0; cell < batches * side * side * side; ++cell) {
    if (random.real() >= density) continue;
    coords.push_back({cell / (side * side * side), cell / (side * side) % side - reach,
                      cell / side % side - reach, cell % side - reach});
    std::swap(coords.back(), coords[random.bits() % coords.size()]);
  }
  return make_rows(coords, batches);
}

SharedRows bar_of_rows(int count) {
  std::vector<Coord> coords(count);
  for (int row = 0; row < count; ++row) coords[row] = {0, row / 9, row / 3 % 3, row % 3};
  return make_rows(coords, 1);
}

RandomCase random_case(Op op, Pass pass, uint64_t seed) {
  Random random(random_bits(seed, static_cast<uint64_t>(op) * 8 + static_cast<uint64_t>(pass)));
  Layer layer = random_layer(random, op, pass);
  while (why_impossible(layer)) layer = random_layer(random, op, pass);
  const int batches = between(random, 1, 2);
  const double density = one_in(random, 10) ? 0.004 : random.real(0.05, 0.4);
  return {layer,
          {random_rows(random, 2, density, batches), random_rows(random, 3, 0.15, batches),
           random_points(random, batches)}};
}

RandomCase plain_convolution(int channels_in, int channels_out, Dtype dtype, Pass pass, int reach) {
  Random random(reach);
  return {{.channels_in = channels_in,
           .channels_out = channels_out,
           .dtype = dtype,
           .window = {.kernel = {3, 3, 3}, .padding = {1, 1, 1}},
           .pass = pass},
          {random_rows(random, reach, 0.7)}};
}

}  // namespace lb::test
