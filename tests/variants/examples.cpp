// Each test is a fault that users of other libraries have met. Those of file readers are in tests/cloud.
#include "support/catch.hpp"
#include "sweep/layer_keys.hpp"
#include "variants/every_variant.hpp"

namespace lb::test {
namespace {

using Values = std::vector<double>;

std::vector<Coord> along_x(const std::vector<int32_t>& places) {
  std::vector<Coord> coords(places.size());
  for (size_t row = 0; row < places.size(); ++row) coords[row].x = places[row];
  return coords;
}

reference::Sites voxels_at(const std::vector<int32_t>& places) { return {make_rows(along_x(places))}; }

reference::Sites points_at(const std::vector<Point>& positions, double voxel) {
  return {.points = std::make_shared<const Points>(
              Points{positions, std::vector<int32_t>(positions.size()), 1, {voxel, voxel, voxel}})};
}

Axes cube(int side) { return {side, side, side}; }

Layer window(Op op, Axes kernel, int stride = 1, int dilation = 1) {
  Layer layer{.channels_in = 1,
              .channels_out = 1,
              .dtype = Dtype::fp32,
              .window = {kernel, cube(stride), default_padding(kernel, cube(dilation)), cube(dilation)},
              .op = op};
  layer.support = default_support(layer);
  return layer;
}

Layer with_channels(Layer layer, int in, int out) {
  layer.channels_in = in;
  layer.channels_out = out;
  return layer;
}

void check(const Example& example) {
  EveryVariant variants;
  variants.expect(example);
  variants.check_relatives(example);
}

}  // namespace

TEST_CASE("a maximum does not start from 0") {
  check({window(Op::max_pool, cube(2), 2), voxels_at({0, 1}), {-3, -5}, {-3}, along_x({0})});
  EveryVariant().expect({bare_layer(Op::global_max_pool), voxels_at({0, 1}), {-3, -5}, {-3}});
}

TEST_CASE("dilation reaches the map") {
  check({window(Op::conv, cube(3), 1, 2), voxels_at({0, 1, 2}), {1, 10, 100}, {101, 10, 101}});
}

TEST_CASE("a flat cloud keeps its last layer") {
  const SharedRows rows = make_rows({{0, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 0, 2}});
  check({window(Op::conv, cube(2), 2), {rows}, {1, 10, 100}, {11, 100}, {{0, 0, 0, 0}, {0, 0, 0, 1}}});
}

TEST_CASE("taps are not mirrored") {
  check({window(Op::conv, {3, 1, 1}), voxels_at({0, 1}), {1, 10}, {32, 21}, {}, {1, 2, 3}});
}

TEST_CASE("weights are not read transposed") {
  check({with_channels(window(Op::conv, cube(1)), 2, 3),
         voxels_at({0}),
         {1, 10},
         {41, 52, 63},
         {},
         {1, 2, 3, 4, 5, 6}});
}

TEST_CASE("a cached map serves no other kernel size") {
  EveryVariant variants;
  const reference::Sites sites = voxels_at({0, 2});
  for (const Op op : {Op::conv, Op::sum_pool}) {
    variants.expect({window(op, cube(3)), sites, {1, 10}, {1, 10}});
    variants.expect({window(op, cube(5)), sites, {1, 10}, {11, 11}});
  }
}

TEST_CASE("negative coordinates round down") {
  Layer layer = window(Op::conv, cube(2), 2);
  layer.support = GENERATE(Support::cover, Support::floor);
  check({layer, voxels_at({-2, -1, 0, 1}), {1, 10, 100, 1000}, {11, 1100}, along_x({-1, 0})});
}

TEST_CASE("points in one cell make one voxel") {
  EveryVariant().expect(
      {bare_layer(Op::voxelize), points_at({{0.1, 0, 0}, {0.2, 0, 0}}, 1), {2, 4}, {3}, along_x({0})});
}

TEST_CASE("a crowded voxel's mean is exact") {
  const std::vector<Point> crowd(4096, {0.5, 0.5, 0.5});
  EveryVariant().expect({bare_layer(Op::voxelize), points_at(crowd, 1), Values(4096, 1), {1}, along_x({0})});
}

TEST_CASE("a bounding box may have more than 2^32 cells") {
  const std::vector<Point> points{{0.25, 0.25, 0.25}, {0.3, 0.3, 0.3}, {2048.25, 2048.25, 2048.25}};
  const std::vector<Coord> corners{{0, 0, 0, 0}, {0, 4096, 4096, 4096}};
  EveryVariant().expect({bare_layer(Op::voxelize), points_at(points, 0.5), {2, 4, 8}, {3, 8}, corners});
  check({window(Op::conv, cube(3)), {make_rows(corners)}, {3, 8}, {3, 8}});
}

TEST_CASE("large kernels meet no hidden cap") {
  check({window(Op::conv, cube(15)), voxels_at({0, 7, 15}), {1, 10, 100}, {11, 11, 100}});
}

TEST_CASE("no rows in give no rows out") {
  check({with_channels(window(Op::conv, cube(3), GENERATE(1, 2)), 1, 3), voxels_at({})});
}

TEST_CASE("empty batch items stay") {
  const reference::Sites sites{make_rows({{0}, {2}}, 4)};
  check({window(Op::conv, cube(3)), sites, {1, 10}, {1, 10}});
  EveryVariant variants;
  for (const Op op : {Op::global_sum_pool, Op::global_avg_pool, Op::global_max_pool}) {
    variants.expect({bare_layer(op), sites, {1, 10}, {1, 0, 10, 0}, {{0}, {1}, {2}, {3}}});
  }
}

TEST_CASE("every pair of channel counts has a kernel") {
  EveryVariant variants;
  for (const auto& [in, out] : {std::pair{1, 1}, {7, 13}, {33, 17}, {128, 16}}) {
    variants.expect(
        {with_channels(window(Op::conv, cube(3)), in, out), voxels_at({0}), Values(in, 1), Values(out, in)});
  }
}

TEST_CASE("half-precision sums do not overflow") {
  EveryVariant().expect({.layer = with_channels(window(Op::conv, cube(GENERATE(1, 3))), 4, 1),
                         .sites = voxels_at({0}),
                         .features = {60000, 60000, -60000, -60000},
                         .output = {0},
                         .only_dtype = Dtype::fp16});
}

TEST_CASE("a variant that claims determinism repeats its bits") {
  Example example{.layer = window(GENERATE(Op::conv, Op::sum_pool), cube(3)), .runs = 20};
  std::vector<int32_t> places;
  for (int32_t middle = 0; middle < 1200; middle += 4) {
    places.insert(places.end(), {middle - 1, middle, middle + 1});
    example.features.insert(example.features.end(), {1e8, 1, -1e8});
  }
  example.sites = voxels_at(places);
  EveryVariant().expect(example);
}

TEST_CASE("asynchronous copies do not race") {
  EveryVariant variants;
  if (variants.device() == nullptr) return;
  std::vector<Coord> block(32 * 32 * 32);
  for (int cell = 0; cell < std::ssize(block); ++cell)
    block[cell] = {0, cell / 1024, cell / 32 % 32, cell % 32};
  variants.expect({.layer = with_channels(window(Op::conv, cube(2), 2), 128, 128),
                   .sites = {make_rows(block)},
                   .features = Values(block.size() * 128, 1),
                   .output = Values(4096 * 128, 1024),
                   .only_dtype = Dtype::fp16,
                   .runs = variants.device()->info().kind == DeviceKind::cuda ? 50 : 2});
}

}  // namespace lb::test
