#include <cmath>

#include "reference/check.hpp"
#include "reference/random_cases.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

// The limit with one element moved to the next number outside it.
Tensor one_step_out(const Tensor& limit, int64_t index, double direction) {
  std::vector<double> values = limit.values();
  double step = std::max(std::fabs(values[index]) * 0x1p-26, 0x1p-150);
  while (round_to(limit.element(), values[index] + direction * step) == values[index]) step *= 2;
  values[index] += direction * step;
  return Tensor::from_values(limit.element(), limit.shape(), values);
}

}  // namespace

TEST_CASE("an output on its limits passes, and one step outside them fails") {
  for (int seed = 0; seed < 240; ++seed) {
    const Op op = seed % 2 == 0 ? Op::conv : Op{seed / 2 % 12};
    const RandomCase one = random_case(op, op == Op::conv ? Pass{seed % 3} : Pass::forward, seed);
    INFO(one.text());
    const reference::Posed posed = one.posed();
    const Element half = output_element(one.layer.dtype);
    const Numerics numerics = seed % 5 == 0 ? Numerics{24, half, half} : Numerics{};
    for (const reference::Fill fill : reference::fills_of(posed.problem)) {
      const auto answer = reference::solve(posed, reference::make_fill(posed, fill, numerics, seed), fill);
      const reference::Limits limits = reference::limits_of(*answer, numerics);
      for (const auto& [side, direction] : {std::pair{limits.lowest, -1}, {limits.highest, 1}}) {
        CHECK(reference::judge(*answer, side, numerics).mismatch.value_or("none") == "none");
        for (const auto& [role, limit] : side) {
          if (limit.size() == 0) continue;
          const Tensor outside = one_step_out(limit, seed % limit.size(), direction);
          CHECK(reference::judge(*answer, role, outside, numerics).mismatch);
        }
      }
    }
  }
}

TEST_CASE("pairs have no limits, since their order is free") {
  RandomCase one = plain_convolution(1, 1, Dtype::fp32, Pass::forward);
  one.layer.op = Op::map;
  one.layer.layout = MapLayout::pairs;
  const reference::Limits limits =
      reference::limits_of(*reference::solve(one.posed(), {}, reference::Fill::exact), {});
  CHECK(limits.lowest.contains(Role::pair_starts));
  CHECK(!limits.lowest.contains(Role::pairs));
}

}  // namespace lb::test
