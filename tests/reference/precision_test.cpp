#include <cmath>

#include "core/text.hpp"
#include "reference/check.hpp"
#include "reference/emulation.hpp"
#include "reference/random_cases.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

using reference::Fill;

constexpr int kLongSums = 44;

int spread_between(Random& random, double low, double high) {
  return static_cast<int>(low * std::pow(high / low, random.real()));
}

RandomCase long_convolution(Random& random, Pass pass, int setting, Dtype dtype) {
  RandomCase one = plain_convolution(4, 4, dtype, pass);
  Layer& layer = one.layer;
  const bool wgrad = pass == Pass::wgrad;
  one.sites.input = bar_of_rows(wgrad ? spread_between(random, 100, 10'000) : 27);
  int& summed = pass == Pass::dgrad ? layer.channels_out : layer.channels_in;
  if (!wgrad) summed = 2 * spread_between(random, 2, 1024);
  layer.bias = random.integer(0, 1) == 1;
  if (random.integer(0, 2) == 0 && (dtype != Dtype::fp8 || !layer.is_backward())) layer.relu = true;
  if (setting == 1) layer.groups = 2;
  if (setting == 2) {
    layer.groups = layer.channels_in = layer.channels_out = 4;
    layer.window = {.kernel = {15, 3, 3}, .padding = {7, 1, 1}};
    one.sites.input = bar_of_rows(200);
  }
  if (setting == 3) layer.normalized = true;
  if (setting == 3 && wgrad) {
    layer.channels_in = spread_between(random, 4, 128);
    one.sites.input = bar_of_rows(100);
  }
  if (setting == 4 && pass == Pass::forward) layer.weights = layer.bias ? Quantisation::i8 : Quantisation::i4;
  return one;
}

RandomCase long_pool(Random& random, int kind, Dtype dtype) {
  const Op op = std::array{Op::global_sum_pool, Op::global_avg_pool, Op::voxelize, Op::devoxelize,
                           Op::sum_pool,        Op::avg_pool,        Op::voxelize}[kind];
  RandomCase one{{.channels_in = 24, .channels_out = 24, .dtype = dtype, .window = kPointWindow, .op = op}};
  const int count = spread_between(random, 100, 20'000);
  one.sites.input = bar_of_rows(one.layer.is_global_pool() ? count : 200);
  if (one.layer.is_local_pool()) one.layer.window = {.kernel = {15, 3, 3}, .padding = {7, 1, 1}};
  if (kind == 6) one.layer.reduce = Reduce::sum;
  if (op == Op::devoxelize) {
    one.layer.pass = Pass::dgrad;
    one.layer.interpolation = Interpolation::nearest;
  }
  Points points{.batches = 1, .voxel = {1, 1, 1}};
  for (int point = 0; point < count; ++point) points.positions.push_back({random.real(0, 3), 0.25, 0.25});
  points.batch.resize(count);
  one.sites.points = std::make_shared<const Points>(points);
  return one;
}

// In turn each pass and setting of a convolution and each kind of pool, of any width or row count.
RandomCase long_sums(int seed, Dtype dtype) {
  Random random(seed);
  const int kind = seed % 22;
  return kind < 15 ? long_convolution(random, Pass{kind % 3}, kind / 3, dtype)
                   : long_pool(random, kind - 15, dtype);
}

class Filled {
 public:
  Filled(const RandomCase& one, Fill fill, int seed = 1)
      : posed_(one.posed()),
        inputs_(reference::make_fill(posed_, fill, {}, seed)),
        answer_(reference::solve(posed_, inputs_, fill)) {}

  std::string mismatch_of(const Arithmetic& arithmetic, const Numerics& declared = {}) const {
    return reference::judge(*answer_, emulate(posed_, inputs_, arithmetic), declared)
        .mismatch.value_or("none");
  }
  bool fails(const Arithmetic& arithmetic) const { return mismatch_of(arithmetic) != "none"; }

 private:
  reference::Posed posed_;
  Operands inputs_;
  std::shared_ptr<const reference::Answer> answer_;
};

}  // namespace

TEST_CASE("narrow operands passed off as fp32 fail the sparse fill, however long the sum") {
  for (int seed = 0; seed < kLongSums; ++seed) {
    const RandomCase one = long_sums(seed, Dtype::fp32);
    INFO(text("seed {}: {}", seed, one.text()));
    REQUIRE(reference::fills_of(one.posed().problem).size() == 3);
    const Filled filled(one, Fill::sparse, seed);
    CHECK(filled.mismatch_of({}) == "none");
    CHECK(filled.mismatch_of({.splits = 7, .shuffled = true}) == "none");
    CHECK(filled.fails({.rows = Element::tf32}));
    CHECK(filled.fails({.partial = Element::f16}));
    if (one.layer.is_conv()) CHECK(filled.fails({.factors = Element::tf32}));
    if (!one.layer.normalises()) CHECK(filled.fails({.halves = Element::bf16}));
  }
}

TEST_CASE("half-precision partial sums fail the sparse fill unless declared, however long the sum") {
  for (int seed = 0; seed < kLongSums; ++seed) {
    const RandomCase one = long_sums(seed, seed / 22 % 2 == 0 ? Dtype::fp16 : Dtype::bf16);
    INFO(text("seed {}: {}", seed, one.text()));
    const Element half = output_element(one.layer.dtype);
    const Filled filled(one, Fill::sparse, seed);
    CHECK(filled.mismatch_of({}) == "none");
    CHECK(filled.fails({.total = half}));
    if (one.layer.is_conv()) CHECK(filled.fails({.partial = half}));
    if (one.layer.pass == Pass::wgrad) continue;
    CHECK(filled.mismatch_of({.partial = half}, {.tap_partials = half}) == "none");
    CHECK(filled.mismatch_of({.partial = half, .total = half, .shuffled = true}, {.running_total = half}) ==
          "none");
  }
}

TEST_CASE("tensor cores, which truncate, pass the sparse and the real fill") {
  for (int seed = 0; seed < 2 * kLongSums; ++seed) {
    const Dtype dtype = Dtype{1 + seed / 22};
    const RandomCase one = long_sums(seed, dtype);
    if (!one.layer.is_conv() || (dtype == Dtype::fp8 && one.layer.is_backward())) continue;
    INFO(text("seed {}: {}", seed, one.text()));
    const Element stored = input_element(dtype);
    Arithmetic arithmetic{
        .rows = stored, .factors = stored, .aligned_bits = 24 + seed % 3, .splits = 1 + seed % 2 * 4};
    Numerics declared;
    if (one.layer.weights != Quantisation::none || (one.layer.normalises() && one.layer.is_backward()))
      declared.derived_operand = stored;
    if (dtype == Dtype::fp8) arithmetic.aligned_bits = declared.accumulator_bits = kFp8AccumulatorBits;
    CHECK(Filled(one, Fill::sparse, seed).mismatch_of(arithmetic, declared) == "none");
    if (seed % 4 == 0) CHECK(Filled(one, Fill::real, seed).mismatch_of(arithmetic, declared) == "none");
  }
}

TEST_CASE("a scale, a shift and a residual hide no lost precision, and fail no honest sum") {
  for (int seed = 0; seed < 15; ++seed) {
    Random random(seed);
    RandomCase one = long_convolution(random, Pass::forward, seed % 5,
                                      std::array{Dtype::fp32, Dtype::fp16, Dtype::bf16}[seed / 5]);
    one.layer.scale_shift = one.layer.residual = true;
    INFO(text("seed {}: {}", seed, one.text()));
    const Filled filled(one, Fill::sparse, seed);
    CHECK(filled.mismatch_of({.aligned_bits = 24, .splits = 3}) == "none");
    CHECK(Filled(one, Fill::real, seed).mismatch_of({.splits = 7, .shuffled = true}) == "none");
    if (one.layer.dtype != Dtype::fp32) {
      CHECK(filled.fails({.partial = output_element(one.layer.dtype)}));
      continue;
    }
    CHECK(filled.fails({.rows = Element::tf32}));
    if (!one.layer.normalises()) CHECK(filled.fails({.halves = Element::bf16}));
  }
}

TEST_CASE("the sparse fill shows what the real fill's bound hides") {
  RandomCase one = plain_convolution(2048, 2, Dtype::fp16, Pass::forward);
  Arithmetic lossy{.partial = Element::f16};
  SECTION("in a wide layer") { one.layer.window = {.kernel = {5, 5, 5}, .padding = {2, 2, 2}}; }
  SECTION("in many rows") {
    one = {{.channels_in = 2,
            .channels_out = 2,
            .dtype = Dtype::fp32,
            .window = kPointWindow,
            .pass = Pass::wgrad},
           {bar_of_rows(100'000)}};
    lossy = {Element::tf32, Element::tf32};
  }
  CHECK(!Filled(one, Fill::real).fails(lossy));
  CHECK(Filled(one, Fill::sparse).fails(lossy));
}

TEST_CASE("blocks of rows whose sums are stored in half precision fail the sparse fill") {
  const Dtype dtype = GENERATE(Dtype::fp16, Dtype::bf16);
  const auto [layer, role] = GENERATE(std::pair{Layer{.channels_in = 16,
                                                      .channels_out = 16,
                                                      .dtype = Dtype::fp32,
                                                      .window = kPointWindow,
                                                      .op = Op::global_avg_pool},
                                                Role::output},
                                      std::pair{Layer{.channels_in = 1,
                                                      .channels_out = 1,
                                                      .dtype = Dtype::fp32,
                                                      .window = kPointWindow,
                                                      .pass = Pass::wgrad,
                                                      .bias = true},
                                                Role::grad_bias});
  RandomCase one{layer, {bar_of_rows(300'000)}};
  one.layer.dtype = dtype;
  const reference::Posed posed = one.posed();
  const Operands inputs = reference::make_fill(posed, Fill::sparse, {}, 1);
  const auto answer = reference::solve(posed, inputs, Fill::sparse);
  for (const Element stored : {Element::f32, output_element(dtype)}) {
    const Tensor output = emulate(posed, inputs, {.splits = 3000, .split_total = stored}).at(role);
    CHECK(reference::judge(*answer, role, output, {}).mismatch.has_value() == (stored != Element::f32));
  }
}

TEST_CASE("skipping zeros gives the same answer as multiplying them") {
  for (int seed = 0; seed < 300; ++seed) {
    const Op op = seed % 2 == 0 ? Op::conv : Op{seed / 2 % 12};
    const RandomCase one = random_case(op, Pass{op == Op::conv ? seed % 3 : seed / 24 % 2}, seed);
    INFO(one.text());
    const reference::Posed posed = one.posed();
    const Operands inputs = reference::make_fill(posed, Fill::sparse, {}, seed);
    const Operands multiplied = reference::rounded_outputs(*reference::solve(posed, inputs, Fill::real));
    CHECK(reference::judge(*reference::solve(posed, inputs, Fill::sparse), multiplied, {})
              .mismatch.value_or("none") == "none");
  }
}

TEST_CASE("the sparse fill's terms lie in every channel and all along the rows") {
  const RandomCase one{{.channels_in = 64,
                        .channels_out = 64,
                        .dtype = Dtype::fp32,
                        .window = kPointWindow,
                        .pass = GENERATE(Pass::forward, Pass::wgrad)},
                       {bar_of_rows(5000)}};
  const std::vector<double> values = reference::make_fill(one.posed(), Fill::sparse, {}, 1)
                                         .at(one.layer.is_backward() ? Role::grad_output : Role::features)
                                         .values();
  std::array<int, 64> by_channel{};
  std::array<int, 20> by_rows{};
  for (size_t i = 0; i < values.size(); ++i) {
    by_channel[i % 64] += values[i] != 0 ? 1 : 0;
    by_rows[i * 20 / values.size()] += values[i] != 0 ? 1 : 0;
  }
  CHECK(std::ranges::min(by_channel) > 0);
  CHECK(std::ranges::min(by_rows) > 0);
}

}  // namespace lb::test
