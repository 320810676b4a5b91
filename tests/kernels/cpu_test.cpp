#include <bit>
#include <cmath>
#include <latticebench/tuning.hpp>
#include <thread>

#include "core/random.hpp"
#include "kernels/caller.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

// As an exported header has them, without the later steps and with them.
struct PlainEntry {
  const char *config, *variant = "cpu_gather_gemm";
  const char *op = "conv", *pass = "forward", *dtype = "fp32", *support = "submanifold", *weights = "none";
  const char *reduce = "mean", *interpolation = "trilinear", *layout = "table";
  int kernel[3]{3, 3, 3}, stride[3]{1, 1, 1}, dilation[3]{1, 1, 1}, padding[3]{1, 1, 1};
  int channels_in = 4, channels_out = 4, groups = 1, weight_group = 32;
  bool normalized = false, bias = false, relu = false;
  long long rows = 100;
  double density = 9;
};
struct FusedEntry : PlainEntry {
  bool scale_shift, residual;
};

}  // namespace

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

TEST_CASE("an exported header's entry for a residual is preferred, and one without such members serves too") {
  const auto device = open_library_device();
  Layer layer = layer_of(Op::conv, Pass::forward, Dtype::fp32, 4);
  const Caller caller(*device, reference::Poser().pose(layer, {scattered_rows(100)}));
  const std::vector<std::string> names =
      configs("cpu_gather_gemm", layer, caller.sites(), current_hardware(DeviceKind::cpu));
  const PlainEntry plain[]{{names.at(0).c_str()}};
  const FusedEntry both[]{{plain[0], false, false}, {{names.at(1).c_str()}, false, true}};
  CHECK(latticebench::choose(both, layer, caller.sites()).config == names[0]);
  layer.residual = true;
  CHECK(latticebench::choose(both, layer, caller.sites()).config == names[1]);
  CHECK(latticebench::choose(plain, layer, caller.sites()).config == names[0]);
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
