#include "reference/given.hpp"

#include <cmath>

#include "core/text.hpp"
#include "reference/emulation.hpp"
#include "reference/random_cases.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

// A caller's arrays, with values drawn from one range.
class OwnArrays {
 public:
  OwnArrays(const Layer& layer, int rows, double low, double high)
      : posed_(RandomCase{layer, {bar_of_rows(rows)}}.posed()) {
    Random random(rows);
    for (const OperandSpec& input : inputs_of(posed_.problem)) {
      std::vector<double> values(element_count(input.shape));
      for (double& value : values) value = random.real(low, high);
      inputs_[input.role] = Tensor::from_values(input.element, input.shape, values);
    }
    answer_ = reference::solve_given(posed_, inputs_);
  }

  reference::GivenVerdict verdict_on(const Arithmetic& arithmetic, int omitted_rows = 0) const {
    Operands inputs = inputs_;
    Tensor& features = inputs.at(Role::features);
    std::vector<double> values = features.values();
    std::fill(values.end() - omitted_rows * features.shape()[1], values.end(), 0);
    features = Tensor::from_values(features.element(), features.shape(), values);
    const Role role = outputs_of(posed_.problem).front().role;
    return reference::judge_given(*answer_, role, emulate(posed_, inputs, arithmetic).at(role), {});
  }
  std::string mismatch_of(const Arithmetic& arithmetic, int omitted_rows = 0) const {
    return verdict_on(arithmetic, omitted_rows).verdict.mismatch.value_or("none");
  }

 private:
  reference::Posed posed_;
  Operands inputs_;
  std::shared_ptr<const reference::Answer> answer_;
};

constexpr Layer kWeightGradient{
    .channels_in = 2, .channels_out = 3, .dtype = Dtype::fp32, .window = kPointWindow, .pass = Pass::wgrad};
constexpr Layer kGlobalSum{.channels_in = 4,
                           .channels_out = 4,
                           .dtype = Dtype::fp32,
                           .window = kPointWindow,
                           .op = Op::global_sum_pool};
constexpr Layer kGlobalMean{.channels_in = 4,
                            .channels_out = 4,
                            .dtype = Dtype::fp32,
                            .window = kPointWindow,
                            .op = Op::global_avg_pool};

}  // namespace

TEST_CASE("a long sum of the caller's passes in any usual order, but not with rows omitted") {
  const Layer layer = GENERATE(kWeightGradient, kGlobalSum, kGlobalMean);
  const int rows = GENERATE(300, 10'000, 250'000);
  const auto [low, high] = GENERATE(std::pair{-1.0, 1.0}, std::pair{0.0, 1.0}, std::pair{0.1, 0.1});
  INFO(text("{} of {} rows from {} to {}", name_of(layer.op), rows, low, high));
  const OwnArrays arrays(layer, rows, low, high);
  const Arithmetic blocked{.splits = static_cast<int>(std::sqrt(rows))};
  CHECK(arrays.mismatch_of({}) == "none");
  CHECK(arrays.mismatch_of({.shuffled = true}) == "none");
  CHECK(arrays.mismatch_of(blocked) == "none");
  const int omitted = rows < 250'000 ? 1 : low < 0 ? 8 : 12;
  CHECK(arrays.mismatch_of({}, omitted) != "none");
  CHECK(arrays.mismatch_of(blocked, omitted) != "none");
}

TEST_CASE("a drift that omitted rows could cause too is in doubt, and a larger error is not") {
  Layer layer = kWeightGradient;
  layer.dtype = Dtype::fp16;
  const OwnArrays arrays(layer, 100'000, 0, 1);
  const reference::GivenVerdict truncated = arrays.verdict_on({.aligned_bits = 26});
  CHECK((truncated.verdict.mismatch && truncated.error_if_rounding));
  const reference::GivenVerdict halved = arrays.verdict_on({}, 50'000);
  CHECK((halved.verdict.mismatch && !halved.error_if_rounding));
}

TEST_CASE("a wide layer of one sign passes, on tensor cores too") {
  const double high = GENERATE(0.1, 1.0);
  const OwnArrays arrays(plain_convolution(1024, 2, Dtype::tf32, Pass::forward).layer, 27, 0.1, high);
  CHECK(arrays.mismatch_of({}) == "none");
  CHECK(arrays.mismatch_of({.aligned_bits = 25}) == "none");
  CHECK(arrays.mismatch_of({}, 1) != "none");
}

TEST_CASE("tf32 shows in the caller's fp32 weight gradient") {
  const OwnArrays arrays(kWeightGradient, GENERATE(500, 5000, 100'000), -1, 1);
  CHECK(arrays.mismatch_of({Element::tf32, Element::tf32}) != "none");
}

TEST_CASE("arrays saved from the sparse fill are judged as strictly as the fill") {
  const reference::Posed posed = plain_convolution(2048, 2, Dtype::fp16, Pass::forward).posed();
  const Operands inputs = reference::make_fill(posed, reference::Fill::sparse, {}, 1);
  const Tensor output = emulate(posed, inputs, {.partial = Element::f16}).at(Role::output);
  const reference::Verdict on_fill =
      reference::judge(*reference::solve(posed, inputs, reference::Fill::sparse), Role::output, output, {});
  REQUIRE(on_fill.mismatch);
  CHECK(reference::judge_given(*reference::solve_given(posed, inputs), Role::output, output, {})
            .verdict.mismatch == on_fill.mismatch);
}

}  // namespace lb::test
