#include <cmath>

#include "core/text.hpp"
#include "reference/dense.hpp"
#include "reference/emulation.hpp"
#include "reference/given.hpp"
#include "reference/random_cases.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

using reference::Fill;

RandomCase with_every_step(int channels_in, int channels_out, Dtype dtype) {
  RandomCase one = plain_convolution(channels_in, channels_out, dtype, Pass::forward);
  one.layer.bias = one.layer.scale_shift = one.layer.residual = one.layer.relu = true;
  return one;
}

// What one output element is made of.
struct Terms {
  double sum, bias, scale, shift, residual, next_scale;
  Element stored;

  double scaled() const { return (sum + bias) * scale + shift; }
};
using Finish = double (*)(const Terms&);

double rectify(double value) { return std::max(value, 0.0); }

// A layer with every step, whose dense sums are finished in any way and judged.
class Finisher {
 public:
  Finisher(const RandomCase& one, Fill fill, int seed, const Numerics& declared = {})
      : posed_(one.posed()), numerics_(declared) {
    const Operands inputs = reference::make_fill(posed_, fill, declared, seed);
    answer_ = reference::solve(posed_, inputs, fill);
    arrays_ = arrays_of(inputs);
    Layer bare = one.layer;
    bare.bias = bare.scale_shift = bare.residual = bare.relu = false;
    sums_ = dense_forward(bare, dense_map(bare, one.sites), arrays_);
  }

  std::string mismatch_of(Finish finish) const {
    const OperandSpec output = outputs_of(posed_.problem).front();
    const std::vector<double>& scales = arrays_.at(Role::channel_scale);
    std::vector<double> values(sums_.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t n = i % scales.size();
      values[i] = finish({sums_[i], arrays_.at(Role::bias)[n], scales[n], arrays_.at(Role::channel_shift)[n],
                          arrays_.at(Role::residual)[i], scales[(n + 1) % scales.size()], output.element});
    }
    return reference::judge(*answer_, output.role, Tensor::from_values(output.element, output.shape, values),
                            numerics_)
        .mismatch.value_or("none");
  }

 private:
  reference::Posed posed_;
  Numerics numerics_;
  std::shared_ptr<const reference::Answer> answer_;
  Arrays arrays_;
  std::vector<double> sums_;
};

double rounded_after_each_step(const Terms& t) {
  double total = round_to(t.stored, round_to(t.stored, t.sum) + t.bias);
  total = round_to(t.stored, round_to(t.stored, total * t.scale) + t.shift);
  return rectify(total + t.residual);
}

}  // namespace

TEST_CASE("a wrong step after the sums fails every fill in every dtype, and the usual ones are named") {
  const std::vector<std::pair<Finish, std::string>> faults{
      {[](const Terms& t) { return rectify(t.scaled()); }, "the residual is missing"},
      {[](const Terms& t) { return rectify(t.scaled() + 2 * t.residual); }, "the residual is doubled"},
      {[](const Terms& t) { return rectify(t.scaled()) + t.residual; }, "the residual comes after the ReLU"},
      {[](const Terms& t) { return rectify((t.sum + t.bias) * t.scale + t.residual); },
       "the shift is missing"},
      {[](const Terms& t) { return rectify(t.sum + t.bias + t.shift + t.residual); }, "the scale is missing"},
      {[](const Terms& t) { return rectify(t.sum * t.scale + t.bias + t.shift + t.residual); },
       "the scale comes before the bias"},
      {[](const Terms& t) { return rectify((t.sum + t.bias) * t.next_scale + t.shift + t.residual); },
       "wrong"},
      {[](const Terms& t) { return rectify((t.sum + t.bias) * std::fabs(t.scale) + t.shift + t.residual); },
       "wrong"}};
  for (int seed = 0; seed < 45; ++seed) {
    const RandomCase one = with_every_step(1 + 3 * seed, 2 + seed % 7, Dtype{seed % 5});
    const Finisher finisher(one, Fill{seed % 3}, seed);
    INFO(text("seed {}: {}", seed, one.text()));
    CHECK(finisher.mismatch_of([](const Terms& t) { return rectify(t.scaled() + t.residual); }) == "none");
    for (const auto& [fault, words] : faults) CHECK_THAT(finisher.mismatch_of(fault), Catch::Contains(words));
  }
}

TEST_CASE("rounding between the steps after the sums passes only as a declared running total") {
  const Dtype dtype = GENERATE(Dtype::fp16, Dtype::bf16);
  RandomCase one = with_every_step(GENERATE(3, 256), 8, dtype);
  const Finisher strict(one, Fill::real, 1);
  CHECK(strict.mismatch_of(
            [](const Terms& t) { return rectify(round_to(t.stored, t.scaled()) + t.residual); }) != "none");
  CHECK(strict.mismatch_of([](const Terms& t) {
    return rectify((t.sum + t.bias) * round_to(t.stored, t.scale) + t.shift + t.residual);
  }) != "none");
  // Most of these rows have no edge.
  Random random(1);
  one.layer.support = Support::target;
  one.sites.target = random_rows(random, 4, 0.2);
  for (const Fill fill : {Fill::exact, Fill::sparse, Fill::real}) {
    const Finisher declared(one, fill, 1, {.running_total = output_element(dtype)});
    CHECK(declared.mismatch_of(rounded_after_each_step) == "none");
  }
}

TEST_CASE("a lost edge and a channel tail that was never summed are named behind a scale and a residual") {
  RandomCase one = with_every_step(16, 12, Dtype::fp16);
  one.layer.relu = false;
  const reference::Posed posed = one.posed();
  const Operands inputs = reference::make_fill(posed, Fill::exact, {}, 1);
  DenseMap map = dense_map(one.layer, one.sites);
  Arrays arrays = arrays_of(inputs);
  std::string words = "the output channel tail is dropped, from channel 8 on";
  SECTION("edge") {
    words = text("with row {} is missing", map.edges.back().input);
    map.edges.pop_back();
  }
  SECTION("tail") {
    std::vector<double>& weights = arrays.at(Role::weights);
    for (size_t i = 0; i < weights.size(); ++i) weights[i] = i % 12 < 8 ? weights[i] : 0;
  }
  const Tensor output = Tensor::from_values(Element::f16, outputs_of(posed.problem).front().shape,
                                            dense_forward(one.layer, map, arrays));
  CHECK_THAT(reference::judge(*reference::solve(posed, inputs, Fill::exact), Role::output, output, {})
                 .mismatch.value_or("none"),
             Catch::Contains(words));
}

TEST_CASE("a caller's scale may enlarge an underflow, and a shift may cancel a sum that drifts") {
  RandomCase one = plain_convolution(256, 2, Dtype::fp32, Pass::forward);
  one.layer.scale_shift = true;
  one.sites.input = bar_of_rows(27);
  std::map<Role, double> constants{{Role::features, 1.001}, {Role::weights, 0.3}, {Role::channel_scale, 1}};
  constants[Role::channel_shift] = -27 * 256 * 0.3;
  Arithmetic arithmetic;
  Numerics declared;
  SECTION("drift") {}
  SECTION("underflow") {
    one.layer.dtype = Dtype::fp16;
    constants = {{Role::features, 1.1e-4},
                 {Role::weights, 1.3e-5},
                 {Role::channel_scale, 1e4},
                 {Role::channel_shift, 0}};
    declared.tap_partials = arithmetic.partial = Element::f16;
  }
  const reference::Posed posed = one.posed();
  Operands inputs;
  for (const OperandSpec& input : inputs_of(posed.problem)) {
    const std::vector<double> values(element_count(input.shape), constants.at(input.role));
    inputs[input.role] = Tensor::from_values(input.element, input.shape, values);
  }
  const auto answer = reference::solve_given(posed, inputs);
  const auto mismatch = [&] {
    return reference::judge_given(*answer, Role::output, emulate(posed, inputs, arithmetic).at(Role::output),
                                  declared)
        .verdict.mismatch.value_or("none");
  };
  CHECK(mismatch() == "none");
  Tensor& weights = inputs.at(Role::weights);
  std::vector<double> values = weights.values();
  std::fill_n(values.begin(), values.size() / 9, 0);
  weights = Tensor::from_values(weights.element(), weights.shape(), values);
  CHECK(mismatch() != "none");
}

}  // namespace lb::test
