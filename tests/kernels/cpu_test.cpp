#include <bit>
#include <cmath>
#include <thread>

#include "core/random.hpp"
#include "kernels/caller.hpp"
#include "support/catch.hpp"

namespace lb::test {

std::unique_ptr<Device> open_library_device() { return open_device(DeviceKind::cpu); }

TEST_CASE("tf32 rounds as the reference does: ties to even, up to infinity, and a NaN stays one") {
  Random random(5);
  std::vector<float> values;
  for (const uint32_t bits :
       {0x3F801000U, 0x3F803000U, 0x7F7FFFFFU, 0x7F800000U, 0x7F800001U, 0xFFFFFFFFU, 0x1001U}) {
    values.push_back(std::bit_cast<float>(bits));
  }
  while (values.size() < 10'000)
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(random.integer(0, UINT32_MAX))));
  std::vector<float> rounded(values.size());
  round_to_tf32(DeviceKind::cpu, values.data(), values.size(), rounded.data(), nullptr);
  CHECK(std::ranges::equal(values, rounded, [](float value, float ours) {
    return std::isnan(value) ? std::isnan(ours) : ours == round_to(Element::tf32, value);
  }));
}

TEST_CASE("threads that share maps build each part once") {
  const auto device = open_library_device();
  const Layer layer = layer_of(Op::conv, Pass::wgrad, Dtype::fp32, 4);
  Caller caller(*device, reference::Poser().pose(layer, {scattered_rows(3000)}));
  latticebench::Maps maps(
      [](size_t bytes) { return std::shared_ptr<void>(std::malloc(bytes + 1), std::free); }, nullptr);
  std::vector<latticebench::Map> found(4);
  {
    std::vector<std::jthread> threads(found.size());
    for (size_t i = 0; i < found.size(); ++i) {
      threads[i] =
          std::jthread([&, i] { found[i] = latticebench::Conv(layer, caller.sites()).build_map(maps); });
    }
  }
  CHECK(found[0].size() == 2);
  CHECK(std::ranges::count(found, found[0]) == 4);
}

TEST_CASE("a bound on the edges that is too low is found out") {
  const auto device = open_library_device();
  const Layer layer = layer_of(Op::conv, Pass::wgrad, Dtype::fp32, 4);
  Caller caller(*device, reference::Poser().pose(layer, {scattered_rows(100)}));
  latticebench::Sites sites = caller.sites();
  sites.most_edges = 100;
  CHECK(contains(message_of([&] { caller.mismatch_of_run(latticebench::Conv(layer, sites)); }),
                 "most_edges is 100"));
}

}  // namespace lb::test
