#include <omp.h>

#include <numeric>

#include "core/error.hpp"
#include "reference/answer.hpp"
#include "reference/dense.hpp"
#include "reference/random_cases.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

using reference::Fill;

constexpr int kOpsWithFeatures = static_cast<int>(Op::map);

int seeds_for(Op op) { return bare_layer(op).is_conv() ? 60 : 15; }

// Before any rounding, but for maxima, which need none.
std::vector<double> solved(const reference::Posed& posed, const Operands& inputs, Role role) {
  return reference::solve(posed, inputs, Fill::real)->outputs.at(role).value.values();
}

double largest_difference(const std::vector<double>& left, const std::vector<double>& right) {
  REQUIRE(left.size() == right.size());
  double largest = 0;
  for (size_t i = 0; i < left.size(); ++i) {
    const double difference = std::fabs(left[i] - right[i]);
    if (std::isnan(difference) || difference > largest) largest = difference;
  }
  return largest;
}

void check_forward(const RandomCase& one) {
  INFO(one.text());
  const reference::Posed posed = one.posed();
  const DenseMap map = dense_map(one.layer, one.sites);
  if (posed.problem.output) REQUIRE((posed.problem.output->coords == map.output));
  REQUIRE(posed.problem.edges == std::ssize(map.edges));
  const Operands inputs = reference::make_fill(posed, Fill::real, {}, 1);
  CHECK(largest_difference(solved(posed, inputs, Role::output),
                           dense_forward(one.layer, map, arrays_of(inputs))) < 1e-12);

  const Operands integers = reference::make_fill(posed, Fill::exact, {}, 1);
  const Tensor dense =
      Tensor::from_values(output_element(one.layer.dtype), outputs_of(posed.problem)[0].shape,
                          dense_forward(one.layer, map, arrays_of(integers)));
  const auto answer = reference::solve(posed, integers, Fill::exact);
  CHECK(reference::judge(*answer, Role::output, dense, {}).mismatch.value_or("none") == "none");
}

// A gradient is right if it gives the forward pass's slope along a random direction.
void check_backward(const RandomCase& one) {
  INFO(one.text());
  const reference::Posed posed = one.posed();
  reference::Posed forward = posed;
  forward.problem.layer.pass = Pass::forward;
  Operands inputs = reference::make_fill(posed, Fill::real, {}, 1);
  inputs.merge(reference::make_fill(forward, Fill::real, {}, 1));
  const DenseMap map = dense_map(one.layer, one.sites);
  if (one.layer.relu) {
    inputs[Role::saved_output] = Tensor::from_values(Element::f64, inputs[Role::saved_output].shape(),
                                                     dense_forward(one.layer, map, arrays_of(inputs)));
  }
  const Arrays arrays = arrays_of(inputs);
  const std::map<Role, Role> source{{Role::grad_features, Role::features},
                                    {Role::grad_weights, Role::weights},
                                    {Role::grad_bias, Role::bias}};
  Random random(2);
  for (const OperandSpec& output : outputs_of(posed.problem)) {
    const std::vector<double> gradient = solved(posed, inputs, output.role);
    std::vector<double> direction(gradient.size());
    for (double& part : direction) part = random.real(-1, 1);
    const double slope =
        dense_slope(one.layer, map, arrays, source.at(output.role), direction, arrays.at(Role::grad_output));
    CHECK(std::inner_product(gradient.begin(), gradient.end(), direction.begin(), 0.0) ==
          Approx(slope).epsilon(1e-6).margin(1e-5));
  }
  // The exact fill takes a path of its own, in fp32.
  const Operands integers = reference::make_fill(posed, Fill::exact, {}, 1);
  const Operands in_fp64 = reference::rounded_outputs(*reference::solve(posed, integers, Fill::real));
  CHECK(reference::judge(*reference::solve(posed, integers, Fill::exact), in_fp64, {})
            .mismatch.value_or("none") == "none");
}

std::vector<DenseEdge> edges_in(const Operands& outputs, MapLayout layout) {
  std::vector<DenseEdge> edges;
  if (layout == MapLayout::pairs) {
    const auto* starts = outputs.at(Role::pair_starts).as<int32_t>();
    const auto* pairs = outputs.at(Role::pairs).as<int32_t>();
    for (int tap = 0; tap + 1 < outputs.at(Role::pair_starts).size(); ++tap) {
      for (int i = starts[tap]; i < starts[tap + 1]; ++i)
        edges.push_back({pairs[2 * i + 1], tap, pairs[2 * i]});
    }
  } else {
    const Tensor& table = outputs.at(Role::table);
    const auto rows = static_cast<int>(table.shape()[1]);
    for (int i = 0; i < table.size(); ++i) {
      const int entry = table.as<int32_t>()[i];
      if (entry == -1) continue;
      edges.push_back({i % rows, i / rows, entry});
      if (layout == MapLayout::reversed) std::swap(edges.back().input, edges.back().output);
    }
  }
  std::ranges::sort(edges);
  return edges;
}

}  // namespace

TEST_CASE("every operator's forward pass agrees with the dense computation") {
  for (int op = 0; op < kOpsWithFeatures; ++op) {
    for (int seed = 0; seed < seeds_for(Op{op}); ++seed)
      check_forward(random_case(Op{op}, Pass::forward, seed));
  }
}

TEST_CASE("every gradient is the dense computation's derivative") {
  for (int op = 0; op < kOpsWithFeatures; ++op) {
    for (int seed = 0; seed < seeds_for(Op{op}); ++seed) {
      RandomCase one = random_case(Op{op}, Pass::dgrad, seed);
      // Short formats tie, and a tie has no derivative.
      if (one.layer.takes_maxima()) one.layer.dtype = Dtype::fp32;
      check_backward(one);
      if (one.layer.is_conv()) check_backward(random_case(Op{op}, Pass::wgrad, seed));
    }
  }
}

TEST_CASE("maps have the dense computation's rows and edges in every layout") {
  for (int seed = 0; seed < 60; ++seed) {
    const RandomCase one = random_case(Op::map, Pass::forward, seed);
    INFO(one.text());
    const Operands outputs = reference::rounded_outputs(*reference::solve(one.posed(), {}, Fill::exact));
    const DenseMap map = dense_map(one.layer, one.sites);
    CHECK((edges_in(outputs, one.layer.layout) == map.edges));
    if (!one.layer.generates_rows()) continue;
    const auto* coords = outputs.at(Role::output_coords).as<Coord>();
    CHECK((std::vector(coords, coords + outputs.at(Role::output_coords).shape()[0]) == map.output));
  }
}

TEST_CASE("wide layers on many rows agree too, across the blocks and threads of the matrix kernels") {
  for (const auto& [in, out, groups] : {Axes{33, 117, 1}, Axes{70, 34, 2}, Axes{37, 37, 37}}) {
    for (const Pass pass : {Pass::forward, Pass::dgrad, Pass::wgrad}) {
      RandomCase one = plain_convolution(in, out, Dtype::fp16, pass, kDenseReach);
      one.layer.groups = groups;
      // With five items, a tap has more pairs than one thread takes.
      Random random(3);
      one.sites.input = random_rows(random, kDenseReach, 0.7, 5);
      one.layer.window = {.kernel = {1, 3, 1}, .padding = {0, 1, 0}};
      pass == Pass::forward ? check_forward(one) : check_backward(one);
    }
  }
}

TEST_CASE("the thread count changes no bit of a fill or an answer") {
  const RandomCase one =
      plain_convolution(32, 48, Dtype::fp32, GENERATE(Pass::forward, Pass::dgrad, Pass::wgrad), 8);
  const int threads = omp_get_max_threads();
  const auto with_threads = [&](int count) {
    omp_set_num_threads(count);
    const reference::Posed posed = one.posed();
    return solved(posed, reference::make_fill(posed, Fill::real, {}, 1), outputs_of(posed.problem)[0].role);
  };
  CHECK(largest_difference(with_threads(1), with_threads(3)) == 0);
  omp_set_num_threads(threads);
}

TEST_CASE("tied maxima share the gradient evenly") {
  const Layer layer = bare_layer(Op::global_max_pool, Pass::dgrad);
  const auto column = [](const std::vector<double>& values) {
    return Tensor::from_values(Element::f32, {std::ssize(values), 1}, values);
  };
  const Operands inputs{{Role::features, column({-2, -5, -2, -2})},
                        {Role::saved_output, column({-2})},
                        {Role::grad_output, column({6})}};
  const SharedRows rows = make_rows({{0, 0}, {0, 1}, {0, 2}, {0, 3}});
  CHECK(solved(reference::Poser().pose(layer, {rows}), inputs, Role::grad_features) ==
        std::vector<double>{2, 0, 2, 2});
}

TEST_CASE("coordinates never wrap around the ends of int32") {
  Layer layer{.channels_in = 1,
              .channels_out = 1,
              .dtype = Dtype::fp32,
              .window = {.kernel = {3, 3, 3}, .padding = {1, 1, 1}}};
  const SharedRows ends = make_rows({{0, INT32_MAX, 0, 0}, {0, INT32_MIN, 0, 0}, {0, INT32_MIN + 1, 0, 0}});
  CHECK(reference::Poser().pose(layer, {ends}).problem.edges == 5);
  layer.support = Support::cover;
  CHECK_THROWS_AS(reference::Poser().pose(layer, {ends}), InputError);
}

TEST_CASE("layers share their output rows only if their windows agree") {
  const RandomCase one = plain_convolution(1, 1, Dtype::fp32, Pass::forward);
  Layer layer = one.layer;
  layer.support = Support::cover;
  reference::Poser poser;
  const SharedRows first = poser.pose(layer, one.sites).problem.output;
  layer.op = Op::max_pool;
  layer.pass = Pass::dgrad;
  CHECK(poser.pose(layer, one.sites).problem.output == first);
  layer.window.dilation = {1, 1, 2};
  CHECK(poser.pose(layer, one.sites).problem.output->size() > first->size());
}

}  // namespace lb::test
