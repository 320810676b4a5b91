// The CPU variants against the reference, on seeded random layers.
#include <omp.h>

#include <cstring>
#include <limits>
#include <set>

#include "core/random.hpp"
#include "device/cpu/cpu_device.hpp"
#include "harness/harness.hpp"
#include "harness/ready_plan.hpp"
#include "reference/check.hpp"
#include "support/catch.hpp"

namespace lb {
namespace {

template <class T>
T one_of(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random.integer(0, std::ssize(choices) - 1)];
}

int32_t between(Random& random, int low, int high) { return static_cast<int32_t>(random.integer(low, high)); }

// In no order, on both sides of zero, and with batch item 1 empty.
SharedRows random_rows(Random& random, int draws, int reach) {
  std::set<Coord> seen;
  std::vector<Coord> coords;
  for (int i = 0; i < draws; ++i) {
    const Coord coord{one_of(random, {0, 0, 2}), between(random, -reach, reach),
                      between(random, -reach, reach), between(random, -reach, reach)};
    if (seen.insert(coord).second) coords.push_back(coord);
  }
  return make_rows(coords, 3);
}

SharedPoints random_points(Random& random, int count) {
  Points points{.batches = 3, .voxel = {0.5, 0.5, 1}, .origin = {0.25, 0, -1}};
  for (int i = 0; i < count; ++i) {
    points.positions.push_back({random.real(-1, 1), random.real(-1, 1), random.real(-2, 2)});
    points.batch.push_back(i < count / 2 ? 0 : 2);
  }
  if (count > 1) points.positions[1][2] = std::numeric_limits<double>::quiet_NaN();
  return std::make_shared<Points>(points);
}

Layer random_layer(Random& random, Op op) {
  Layer layer = bare_layer(op);
  layer.pass = one_of(random, {Pass::forward, Pass::dgrad, layer.is_conv() ? Pass::wgrad : Pass::one_shot});
  layer.dtype = one_of(random, {Dtype::fp32, Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16});
  layer.channels_in = layer.channels_out = one_of(random, {1, 3, 8, 17, 32, 65});
  if (op == Op::voxelize) layer.reduce = one_of(random, {Reduce::mean, Reduce::sum});
  if (op == Op::devoxelize) {
    layer.interpolation = one_of(random, {Interpolation::trilinear, Interpolation::nearest});
  }
  if (op == Op::map) {
    layer.pass = Pass::forward;
    layer.layout = one_of(random, {MapLayout::table, MapLayout::reversed, MapLayout::pairs});
  }
  if (!layer.has_kernel_map()) return layer;

  layer.support =
      layer.is_transposed()
          ? one_of(random, {Support::inverse, Support::generate, Support::target})
          : one_of(random, {Support::submanifold, Support::cover, Support::floor, Support::target});
  const bool centred = layer.support == Support::submanifold || op == Op::trilinear_upsample;
  Window& window = layer.window;
  for (int axis = 0; axis < 3; ++axis) {
    window.kernel[axis] = centred ? one_of(random, {1, 3, 3}) : between(random, 1, 3);
    window.stride[axis] = centred ? 1 : between(random, 1, 3);
    window.dilation[axis] = op == Op::trilinear_upsample ? 1 : one_of(random, {1, 1, 2});
    window.padding[axis] = between(random, 0, 2);
    if (op == Op::trilinear_upsample) window.stride[axis] = (window.kernel[axis] + 1) / 2;
  }
  if (centred) window.padding = default_padding(window.kernel, window.dilation);
  return layer;
}

Layer random_convolution(Random& random) {
  Layer layer = random_layer(random, one_of(random, {Op::conv, Op::conv, Op::conv_transposed}));
  layer.groups = one_of(random, {1, 1, 1, 3, 19});
  const bool depthwise = layer.groups == 19;
  layer.channels_in = layer.groups * (depthwise ? 1 : one_of(random, {1, 5, 16, 33}));
  layer.channels_out = layer.groups * (depthwise ? 1 : one_of(random, {1, 7, 16, 32, 49}));
  layer.bias = one_of(random, {false, true});
  layer.relu = one_of(random, {false, true});
  layer.normalized = layer.groups == 1 && one_of(random, {false, false, true});
  if (layer.pass != Pass::forward) return layer;
  layer.pass = one_of(random, {Pass::forward, Pass::one_shot});
  layer.dtype = one_of(random, {layer.dtype, layer.dtype, Dtype::fp8});
  if (layer.groups == 1 && !layer.normalized && layer.dtype != Dtype::fp8) {
    layer.weights = one_of(random, {Quantisation::none, Quantisation::i8, Quantisation::i4});
  }
  return layer;
}

reference::Posed pose(const Layer& layer, Random& random, int draws, int reach) {
  reference::Sites sites;
  if (layer.op != Op::voxelize) sites.input = random_rows(random, draws, reach);
  if (layer.support == Support::target || layer.support == Support::inverse) {
    sites.target = random_rows(random, draws + 20, reach);
  }
  if (layer.op == Op::voxelize || layer.op == Op::devoxelize) sites.points = random_points(random, draws);
  return reference::Poser().pose(layer, sites);
}

const Variant& variant_for(const Layer& layer) {
  static const VariantList variants = builtin_variants();
  for (const auto& variant : variants) {
    if (variant->info().device == DeviceKind::cpu && variant->covers(layer)) return *variant;
  }
  throw std::logic_error("no CPU variant covers the layer");
}

// On both fills, in every configuration.
void require_passes(const reference::Posed& posed) {
  const Variant& variant = variant_for(posed.problem.layer);
  const std::unique_ptr<Device> device = cpu::open_cpu();
  harness::Harness harness(*device, 1, TimingMode::warm);
  const Result result = harness.measure(posed, variant, "best", harness::Effort::check_only());
  INFO(result.variant << " " << result.config << ": " << result.reason);
  CHECK(result.status == Status::passed);
}

class ThreadCount {
 public:
  explicit ThreadCount(int threads) { omp_set_num_threads(threads); }
  ~ThreadCount() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

TEST_CASE("random convolutions equal the reference") {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Layer layer = random_convolution(random);
    require_passes(pose(layer, random, one_of(random, {0, 1, 7, 60, 150}), 2));
  }
}

TEST_CASE("random pools, voxel operators and maps equal the reference") {
  for (const Op op : {Op::sum_pool, Op::max_pool, Op::avg_pool, Op::pool_transposed, Op::trilinear_upsample,
                      Op::global_sum_pool, Op::global_avg_pool, Op::global_max_pool, Op::voxelize,
                      Op::devoxelize, Op::map}) {
    for (uint64_t seed = 0; seed < 20; ++seed) {
      CAPTURE(op, seed);
      Random random(seed);
      const Layer layer = random_layer(random, op);
      require_passes(pose(layer, random, one_of(random, {0, 1, 7, 60, 150}), 2));
    }
  }
}

TEST_CASE("work that is split among threads is right, and the same bits for any number of them") {
  const std::pair<Op, Pass> kWork[] = {{Op::conv, Pass::one_shot},
                                       {Op::conv, Pass::dgrad},
                                       {Op::conv, Pass::wgrad},
                                       {Op::max_pool, Pass::dgrad},
                                       {Op::avg_pool, Pass::one_shot}};
  for (const auto& [op, pass] : kWork) {
    CAPTURE(op, pass);
    const Layer layer{.channels_in = 12,
                      .channels_out = 12,
                      .dtype = Dtype::fp32,
                      .window = {.kernel = {3, 3, 1}, .padding = {1, 1, 0}},
                      .pass = pass,
                      .op = op};
    Random random(7);
    const reference::Posed posed = pose(layer, random, 20'000, 10);
    require_passes(posed);

    const Variant& variant = variant_for(layer);
    const Operands inputs = reference::make_fill(posed, reference::Fill::real, {}, 1);
    const auto run_with = [&](int threads) {
      const ThreadCount count(threads);
      const std::unique_ptr<Device> device = cpu::open_cpu();
      const std::string config = variant.configs(posed.problem, device->info()).front();
      return harness::run_once(*device, posed.problem, variant, config, inputs).outputs;
    };
    const Operands threaded = run_with(5);
    for (const auto& [role, alone] : run_with(1)) {
      CHECK(std::memcmp(alone.data(), threaded.at(role).data(), alone.bytes()) == 0);
    }
  }
}

}  // namespace
}  // namespace lb
