// Tensor cores see fp32 in parts, and multiply absent neighbours and other channels by zero. Neither may
// show.
#include <cmath>

#include "core/random.hpp"
#include "core/text.hpp"
#include "reference/check.hpp"
#include "support/catch.hpp"
#include "variants/every_variant.hpp"

namespace lb::test {
namespace {

struct Inputs {
  int first_exponent = 0, second_exponent = 0;  // of the pass's two operands
  int first_specials = 0, second_specials = 0;  // how many values are infinite or NaN
};

SharedRows half_a_cube(Random& random) {
  std::vector<Coord> coords;
  for (int cell = 0; cell < 8 * 8 * 8; ++cell) {
    if (random.real() < 0.5) coords.push_back({0, cell / 64, cell / 8 % 8, cell % 8});
  }
  return make_rows(coords);
}

// Finite values are positive, so that a sum's error is a share of the sum, and overflows in any order or
// none.
Operands operands_of(const Problem& problem, const Inputs& inputs, Random& random) {
  Operands operands;
  for (const OperandSpec& spec : inputs_of(problem)) {
    const bool is_first = operands.empty();
    std::vector<double> values(Tensor(spec.element, spec.shape).size());
    for (double& value : values)
      value = std::ldexp(random.real(1, 2), is_first ? inputs.first_exponent : inputs.second_exponent);
    for (int special = 0; special < (is_first ? inputs.first_specials : inputs.second_specials); ++special)
      values[random.integer(0, std::ssize(values) - 1)] =
          std::array{HUGE_VAL, -HUGE_VAL, std::nan("")}[special % 3];
    operands[spec.role] = Tensor::from_values(spec.element, spec.shape, values);
  }
  return operands;
}

std::string first_disagreement(const Tensor& actual, const Tensor& expected) {
  const bool is_fp32 = expected.element() == Element::f32;
  const double share = is_fp32 ? 0x1p-18 : 2 * unit_roundoff(expected.element());
  // Each term of a subnormal sum may be rounded.
  constexpr double kSubnormalSlack = 0x1p-140;
  for (int64_t i = 0; i < actual.size(); ++i) {
    const double got = actual.at(i), wanted = expected.at(i);
    const bool agrees = std::isfinite(wanted) ? std::abs(got - wanted) <= share * wanted + kSubnormalSlack
                                              : got == wanted || (std::isnan(got) && std::isnan(wanted));
    if (!agrees) return text("element {} is {}, not {}", i, got, wanted);
  }
  return "none";
}

void check_extremes(EveryVariant& variants, Layer layer, const Inputs& inputs, const char* prefix) {
  Random random(layer.channels_in);
  // Sums that are done again are slow, so the window is the least that every kernel takes.
  if (layer.has_kernel_map() && layer.support == Support::submanifold) {
    layer.window = {.kernel = {3, layer.is_depthwise() ? 3 : 1, 3},
                    .padding = {1, layer.is_depthwise() ? 1 : 0, 1}};
  }
  const reference::Posed posed = reference::Poser().pose(layer, {half_a_cube(random)});
  Operands operands = operands_of(posed.problem, inputs, random);
  if (operands.contains(Role::saved_output)) {
    reference::Posed forward = posed;
    forward.problem.layer.pass = Pass::forward;
    operands[Role::saved_output] =
        reference::rounded_outputs(*reference::solve(forward, operands, reference::Fill::real))
            .at(Role::output);
  }
  const Role role = outputs_of(posed.problem).front().role;
  const Tensor expected =
      reference::rounded_outputs(*reference::solve(posed, operands, reference::Fill::real)).at(role);
  const harness::DeviceOperands uploaded(*variants.device(), operands);
  harness::DeviceOperands outputs(*variants.device(), outputs_of(posed.problem));
  const auto test = [&](harness::ReadyPlan& plan) {
    plan.bind(uploaded, outputs);
    outputs.poison();
    plan.enqueue();
    Operands host;
    outputs.download(host);
    CHECK(first_disagreement(host.at(role), expected) == "none");
  };
  CAPTURE(inputs.first_exponent, inputs.second_exponent, inputs.first_specials, inputs.second_specials);
  const bool is_cpu = variants.device()->info().kind == DeviceKind::cpu;
  CHECK(variants.for_each_plan(posed.problem, test, is_cpu ? "cpu_" : prefix) > 0);
}

}  // namespace

TEST_CASE("fp32 keeps its whole range, its infinities and its NaNs") {
  EveryVariant variants;
  if (variants.device() == nullptr) return;
  if (const DeviceInfo& device = variants.device()->info();
      device.kind == DeviceKind::cuda && device.code_architecture != 90)
    return skip("only Hopper has every fp32 kernel");
  const auto [in, out] =
      GENERATE(std::pair(3, 7), std::pair(20, 32), std::pair(64, 64), std::pair(72, 96), std::pair(128, 128));
  for (const Pass pass : {Pass::forward, Pass::dgrad, Pass::wgrad}) {
    for (const Inputs& inputs : {Inputs{-140, 70},
                                 {70, -140},
                                 {-120, 20},
                                 {127, -20},
                                 {-20, 127},
                                 {50, 50},
                                 {100, 40},
                                 {-70, -65},
                                 {0, 0, 6, 0},
                                 {0, 0, 0, 6}}) {
      check_extremes(variants, {in, out, Dtype::fp32, {}, pass}, inputs, "implicit_");
    }
  }
}

TEST_CASE("an infinity or a NaN stays in its channel of a pool or a depthwise layer") {
  EveryVariant variants;
  if (variants.device() == nullptr) return;
  const int channels = GENERATE(8, 64, 96);
  Layer layer{channels, channels, GENERATE(Dtype::fp16, Dtype::bf16, Dtype::fp32)};
  for (const Op op : {Op::sum_pool, Op::avg_pool}) {
    layer.op = op;
    check_extremes(variants, layer, {.first_specials = 30}, "pool_gather");
  }
  layer.op = Op::conv;
  layer.groups = channels;
  for (const Pass pass : {Pass::forward, Pass::dgrad, Pass::wgrad}) {
    layer.pass = pass;
    check_extremes(variants, layer, {.first_specials = 6}, "depthwise");
    check_extremes(variants, layer, {.second_specials = 6}, "depthwise");
  }
}

TEST_CASE("a NaN is the maximum of every window that holds it, and takes the gradient") {
  EveryVariant variants;
  if (variants.device() == nullptr) return;
  const int channels = GENERATE(3, 8, 64);
  Layer layer{channels,
              channels,
              GENERATE(Dtype::fp16, Dtype::bf16, Dtype::fp32),
              {},
              GENERATE(Pass::forward, Pass::dgrad)};
  const Inputs inputs{.first_specials = 3 * channels};
  layer.op = Op::global_max_pool;
  check_extremes(variants, layer, inputs, "global_pool");
  layer.op = Op::max_pool;
  check_extremes(variants, layer, inputs, "pool_");
  layer.support = Support::cover;
  layer.window = {.kernel = {2, 2, 2}, .stride = {2, 2, 2}};
  check_extremes(variants, layer, inputs, "pool_");
}

}  // namespace lb::test
