#include <cmath>

#include "core/text.hpp"
#include "reference/cells.hpp"
#include "reference/check.hpp"
#include "reference/dense.hpp"
#include "reference/emulation.hpp"
#include "reference/random_cases.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

using reference::Fill;

// A forward layer whose outputs are computed here, rightly or wrongly, and judged.
struct Subject {
  Subject(const RandomCase& one, Fill fill, const Numerics& declared = {})
      : layer(one.layer),
        posed(one.posed()),
        map(dense_map(one.layer, one.sites)),
        numerics(declared),
        inputs(reference::make_fill(posed, fill, declared, 5)),
        answer(reference::solve(posed, inputs, fill)) {}

  reference::Verdict verdict_on(const std::vector<double>& values) const {
    const OperandSpec output = outputs_of(posed.problem).front();
    return reference::judge(*answer, output.role, Tensor::from_values(output.element, output.shape, values),
                            numerics);
  }
  std::string mismatch_on(const std::vector<double>& values) const {
    return verdict_on(values).mismatch.value_or("none");
  }
  std::vector<double> computed() const { return dense_forward(layer, map, arrays_of(inputs)); }

  // A convolution in fp32, with each tap's sum and the running total rounded as given.
  std::vector<double> summed_in(Element partial, Element total) const {
    return emulate(posed, inputs, {.partial = partial, .total = total}).at(Role::output).values();
  }

  Layer layer = bare_layer();
  reference::Posed posed;
  DenseMap map;
  Numerics numerics;
  Operands inputs;
  std::shared_ptr<const reference::Answer> answer;
};

}  // namespace

TEST_CASE("the exact fill shows any one lost edge, and the mismatch names its voxel") {
  const Dtype dtype = GENERATE(Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16, Dtype::fp8);
  const int channels = GENERATE(1, 4, 256);
  const Subject whole(plain_convolution(channels, 2, dtype, Pass::forward, 1), Fill::exact);
  REQUIRE(whole.mismatch_on(whole.computed()) == "none");
  for (size_t lost = 0; lost < whole.map.edges.size(); lost += 5) {
    Subject faulty = whole;
    faulty.map.edges.erase(faulty.map.edges.begin() + static_cast<ptrdiff_t>(lost));
    const reference::Verdict verdict = faulty.verdict_on(faulty.computed());
    const Coord voxel = whole.map.output[whole.map.edges[lost].output];
    CHECK((verdict.voxel == voxel));
    CHECK(contains(verdict.mismatch.value_or(""), "voxel " + reference::coord_text(voxel)));
  }
}

TEST_CASE("a mismatch says which fault explains its row") {
  Subject subject(plain_convolution(16, 16, Dtype::fp16, Pass::forward), GENERATE(Fill::exact, Fill::real));
  std::vector<DenseEdge>& edges = subject.map.edges;
  const DenseEdge last = edges.back();
  std::string words = "the taps are mirrored";
  SECTION("lost") {
    edges.pop_back();
    words = text("with row {} is missing", last.input);
    CHECK(contains(subject.mismatch_on(subject.computed()), text("the edge of tap {} ", last.tap)));
  }
  SECTION("doubled") {
    edges.push_back(last);
    words = text("with row {} counts twice", last.input);
  }
  SECTION("mirrored") {
    for (DenseEdge& edge : edges) edge.tap = 26 - edge.tap;
  }
  CHECK(contains(subject.mismatch_on(subject.computed()), words));
}

TEST_CASE("one lost row of thousands shows in a global mean") {
  RandomCase one = plain_convolution(4, 4, Dtype::fp32, Pass::forward, 12);
  one.layer = {.channels_in = 4,
               .channels_out = 4,
               .dtype = Dtype::fp32,
               .window = kPointWindow,
               .op = Op::global_avg_pool};
  Subject subject(one, Fill::exact);
  REQUIRE(subject.mismatch_on(subject.computed()) == "none");
  subject.map.edges.pop_back();
  CHECK(subject.mismatch_on(subject.computed()) != "none");
}

TEST_CASE("no operator lets a NaN or an infinity pass") {
  for (int op = 0; op < static_cast<int>(Op::map); ++op) {
    for (const Fill fill : {Fill::exact, Fill::real}) {
      int seed = 0;
      while (random_case(Op{op}, Pass::forward, seed).posed().problem.edges == 0) ++seed;
      const Subject subject(random_case(Op{op}, Pass::forward, seed), fill);
      std::vector<double> values = subject.computed();
      for (const double damage : {std::nan(""), HUGE_VAL}) {
        values[values.size() / 2] = damage;
        const reference::Verdict verdict = subject.verdict_on(values);
        CHECK(contains(verdict.mismatch.value_or(""), text("; 1 of {} elements wrong", values.size())));
        CHECK(std::isfinite(verdict.error.max_abs + verdict.error.bound_ratio));
      }
    }
  }
}

TEST_CASE("the real fill passes only the roundings that are declared") {
  const Dtype dtype = GENERATE(Dtype::fp16, Dtype::bf16);
  const Element half = output_element(dtype);
  const RandomCase one = plain_convolution(GENERATE(3, 256), 8, dtype, Pass::forward);
  Subject subject(one, Fill::real);
  const std::vector<double> by_partials = subject.summed_in(half, Element::f32);
  const std::vector<double> by_totals = subject.summed_in(half, half);
  CHECK(subject.mismatch_on(subject.summed_in(Element::f32, Element::f32)) == "none");
  CHECK(subject.mismatch_on(by_partials) != "none");
  CHECK(subject.mismatch_on(by_totals) != "none");
  subject.numerics.tap_partials = half;
  CHECK(subject.mismatch_on(by_partials) == "none");
  subject.numerics.running_total = half;
  CHECK(subject.mismatch_on(by_totals) == "none");

  // Their exact fill is thin enough for them.
  const Subject exact(one, Fill::exact, subject.numerics);
  CHECK(exact.mismatch_on(exact.summed_in(half, half)) == "none");
  CHECK(!reference::weakness(*exact.answer));
}

TEST_CASE("fp32 inputs that were cut to tf32 fail the real fill") {
  Subject subject(plain_convolution(GENERATE(4, 128), 8, Dtype::fp32, Pass::forward), Fill::real);
  CHECK(subject.mismatch_on(subject.summed_in(Element::f32, Element::f32)) == "none");
  Tensor& features = subject.inputs.at(Role::features);
  features = Tensor::from_values(Element::tf32, features.shape(), features.values());
  CHECK(subject.mismatch_on(subject.computed()) != "none");
}

TEST_CASE("numerics of one fill class get the same exact fill") {
  for (int seed = 0; seed < 90; ++seed) {
    RandomCase one =
        plain_convolution(1 + 3 * seed, 2, seed % 2 == 0 ? Dtype::fp16 : Dtype::bf16, Pass{seed % 3}, 1);
    const reference::Posed posed = one.posed();
    const Element half = output_element(one.layer.dtype);
    std::map<int, Arrays> by_class;
    for (const Numerics& numerics :
         {Numerics{}, Numerics{14}, Numerics{24, half}, Numerics{24, half, half}}) {
      const Arrays fill = arrays_of(reference::make_fill(posed, Fill::exact, numerics, 1));
      CHECK(
          (by_class.try_emplace(reference::fill_class(posed.problem, numerics), fill).first->second == fill));
    }
  }
}

TEST_CASE("an answer that is mostly zero is called weak") {
  const reference::Posed posed = plain_convolution(4, 4, Dtype::fp32, Pass::forward).posed();
  Operands inputs = reference::make_fill(posed, Fill::exact, {}, 1);
  CHECK(!reference::weakness(*reference::solve(posed, inputs, Fill::exact)));
  std::fill_n(inputs.at(Role::weights).as<float>(), inputs.at(Role::weights).size(), 0);
  CHECK(contains(reference::weakness(*reference::solve(posed, inputs, Fill::exact)).value_or(""),
                 "100% of output zero"));
}

TEST_CASE("pairs may come in any order within a tap, but not across taps") {
  RandomCase one = plain_convolution(1, 1, Dtype::fp32, Pass::forward);
  one.layer.op = Op::map;
  one.layer.layout = MapLayout::pairs;
  const auto answer = reference::solve(one.posed(), {}, Fill::exact);
  Operands outputs = reference::rounded_outputs(*answer);
  auto* pairs = outputs.at(Role::pairs).as<std::array<int32_t, 2>>();
  const int second_tap = outputs.at(Role::pair_starts).as<int32_t>()[1];
  std::reverse(pairs, pairs + second_tap);
  CHECK(!reference::judge(*answer, outputs, {}).mismatch);
  std::swap(pairs[0], pairs[second_tap]);
  CHECK(contains(reference::judge(*answer, outputs, {}).mismatch.value_or(""), "tap 0 (0, 0, 0)"));
}

}  // namespace lb::test
