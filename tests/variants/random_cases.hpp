#pragma once

#include <algorithm>
#include <limits>
#include <set>

#include "core/random.hpp"
#include "core/text.hpp"
#include "harness/harness.hpp"
#include "support/catch.hpp"
#include "sweep/case_id.hpp"

// Seeded layers on awkward rows and points, checked against the reference in every configuration.
namespace lb::test {

class RandomCases {
 public:
  // `variants` are globs; every case must be run by one of them.
  RandomCases(Device& device, std::vector<std::string> variants)
      : device_(&device), harness_(device, 1, TimingMode::warm), wanted_(std::move(variants)) {}

  void check_convolutions(int count) {
    for (int round = 0; round < count; ++round) {
      Layer layer = some_layer({Op::conv, Op::conv_transposed}, {Pass::forward, Pass::dgrad, Pass::wgrad});
      const int width = layer.channels_in;
      if (round % 3 == 0) {
        layer.groups = width;
      } else {
        layer.groups = round % 3 == 1 ? 1 : 3;
        layer.channels_in = layer.groups * width;
        layer.channels_out = layer.groups * pick({1, 7, 33, 40});
      }
      layer.bias = pick({false, true});
      layer.normalized = pick({false, false, true});
      layer.relu = pick({false, true});
      layer.scale_shift = !layer.is_backward() && pick({false, true});
      layer.residual = !layer.is_backward() && pick({false, true});
      if (layer.groups == 1 && !layer.is_backward()) {
        layer.weights = pick({Quantisation::none, Quantisation::i8, Quantisation::i4});
      }
      check_with_some_window(layer);
    }
  }

  void check_local_pools(int count) {
    for (int round = 0; round < count; ++round) {
      check_with_some_window(some_layer(
          {Op::sum_pool, Op::max_pool, Op::avg_pool, Op::pool_transposed, Op::trilinear_upsample}));
    }
  }

  void check_global_pools(int count) {
    for (int round = 0; round < count; ++round) {
      check(some_layer({Op::global_sum_pool, Op::global_avg_pool, Op::global_max_pool}),
            {.input = some_rows(pick({0, 1, 300, 5000}), pick({1, 4, 700}), 40)});
    }
  }

  void check_points(int count) {
    for (int round = 0; round < count; ++round) {
      Layer layer = some_layer({Op::voxelize, Op::devoxelize});
      if (layer.op == Op::voxelize) {
        layer.reduce = pick({Reduce::mean, Reduce::sum});
      } else {
        layer.interpolation = pick({Interpolation::trilinear, Interpolation::nearest});
      }
      check(layer, {.input = some_rows(pick({0, 256, 900}), 3, 8), .points = some_points(layer.op)});
    }
  }

 private:
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_.integer(0, std::ssize(choices) - 1)];
  }
  int between(int low, int high) { return static_cast<int>(random_.integer(low, high)); }

  Layer some_layer(std::initializer_list<Op> ops,
                   std::initializer_list<Pass> passes = {Pass::forward, Pass::dgrad, Pass::one_shot}) {
    Layer layer = bare_layer(pick(ops), pick(passes));
    layer.dtype = pick({Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16, Dtype::fp8});
    if (layer.is_backward() && layer.dtype == Dtype::fp8) layer.dtype = Dtype::fp16;
    layer.channels_in = layer.channels_out = pick({1, 3, 7, 8, 24, 33, 64, layer.is_conv() ? 36 : 264});
    return layer;
  }

  // Around the origin, with the batch items interleaved.
  SharedRows some_rows(int count, int batches, int side) {
    std::set<Coord> seen;
    std::vector<Coord> coords;
    const auto cell = [&] { return between(-side / 2, side / 2); };
    while (std::ssize(coords) < count) {
      const Coord coord{between(0, batches - 1), cell(), cell(), cell()};
      if (seen.insert(coord).second) coords.push_back(coord);
    }
    return make_rows(std::move(coords), batches + 1);
  }

  // Crowded or spread, some on the cells' faces, and some with no cell.
  SharedPoints some_points(Op op) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    Points points{.batches = 4, .voxel = {0.1, 0.25, 3}, .origin = {-7.3, 0, 1e6}};
    const double spread = pick({0.4, 6.0});
    const double far = op == Op::voxelize ? 2.1e9 : 1e300;
    for (int count = pick({0, 1, 700, 3000}); count > 0; --count) {
      Point cells{};
      for (double& cell : cells) cell = (2 * random_.real() - 1) * spread;
      if (count % 5 == 0) {
        cells[between(0, 2)] = pick({std::numeric_limits<double>::quiet_NaN(), kInfinity, -kInfinity, far,
                                     -far, 0.0, 0.5, -0.5, -1.0});
      }
      Point& position = points.positions.emplace_back();
      for (int axis = 0; axis < 3; ++axis)
        position[axis] = points.origin[axis] + cells[axis] * points.voxel[axis];
      points.batch.push_back(between(0, 2));
    }
    return std::make_shared<const Points>(std::move(points));
  }

  void check_with_some_window(Layer layer) {
    Window& window = layer.window;
    for (int axis = 0; axis < 3; ++axis) {
      const int stride = window.stride[axis] = between(1, 3);
      const bool upsamples = layer.op == Op::trilinear_upsample;
      window.kernel[axis] = upsamples ? 2 * stride - 1 : pick({stride, stride, 2, 3});
      window.padding[axis] = upsamples ? stride - 1 : pick({0, 0, 1});
      window.dilation[axis] = upsamples ? 1 : pick({1, 1, 1, 2});
    }
    layer.support = layer.is_transposed() ? pick({Support::generate, Support::target})
                                          : pick({Support::cover, Support::floor, Support::target});
    const int rows = pick({0, 1, 31, 129, layer.is_transposed() ? 65 : 600});
    check(layer, {.input = some_rows(rows, 2, 8), .target = some_rows(pick({0, 257, 257}), 2, 6)});
  }

  void check(const Layer& layer, const reference::Sites& sites) {
    const reference::Posed posed = reference::Poser().pose(layer, sites);
    CAPTURE(layer_label(layer), posed.problem.rows_in(), posed.problem.rows_out());
    int runs = 0;
    for (const auto& variant : variants_) {
      const std::string& name = variant->info().name;
      const auto names_it = [&](const std::string& glob) { return glob_matches(glob, name); };
      if (std::ranges::none_of(wanted_, names_it) || variant->why_unsupported(posed.problem, device_->info()))
        continue;
      for (const std::string& config : variant->configs(posed.problem, device_->info())) {
        const Result result = harness_.measure(posed, *variant, config, harness::Effort::check_only());
        CAPTURE(name, config, result.reason);
        CHECK(name_of(result.status) == "passed");
        ++runs;
      }
    }
    CHECK(runs > 0);
    harness_.forget();
  }

  Device* device_;
  harness::Harness harness_;
  std::vector<std::string> wanted_;
  VariantList variants_ = builtin_variants();
  Random random_{1};
};

}  // namespace lb::test
