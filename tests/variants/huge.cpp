#include <cstring>

#include "core/random.hpp"
#include "core/text.hpp"
#include "reference/parallel.hpp"
#include "support/catch.hpp"
#include "variants/every_variant.hpp"

namespace lb::test {
namespace {

constexpr int64_t kRows = (1 << 24) + 1;
constexpr int kChannels = 128;
constexpr int64_t kRowBytes = kChannels * size_of(Element::f16);
constexpr int64_t kMemoryNeeded = int64_t{32} << 30;

SharedRows isolated_rows() {
  std::vector<Coord> coords(kRows);
  for (int32_t row = 0; row < kRows; ++row)
    coords[row] = {0, 2 * (row >> 16), 2 * (row >> 8 & 255), 2 * (row & 255)};
  return make_rows(std::move(coords));
}

// A prime count of rows, repeated, so that no offset that wraps around finds the same values.
Tensor varied_features() {
  constexpr int64_t kPeriod = 1009;
  const Tensor period = reference::tabulate(Element::f16, {kPeriod, kChannels}, [](int64_t i) {
    return 1.0 + static_cast<double>(mix_bits(i) % 1000);
  });
  Tensor features(Element::f16, {kRows, kChannels});
  reference::for_chunks(kRows, kPeriod, [&](int64_t first, int64_t last) {
    std::memcpy(features.data() + first * kRowBytes, period.data(), (last - first) * kRowBytes);
  });
  return features;
}

Tensor identity_at_centre(const OperandSpec& weights) {
  const int64_t per_tap = element_count(weights.shape) / 27;
  return reference::tabulate(weights.element, weights.shape, [&](int64_t i) {
    return i / per_tap == 13 && (per_tap == kChannels || i % per_tap % (kChannels + 1) == 0) ? 1.0 : 0.0;
  });
}

void check_copies(EveryVariant& variants, const Problem& problem, const Tensor& features) {
  Device& device = *variants.device();
  Operands inputs;
  for (const OperandSpec& input : inputs_of(problem)) {
    inputs[input.role] = input.role == Role::weights ? identity_at_centre(input) : features;
  }
  const harness::DeviceOperands uploaded(device, inputs);
  harness::DeviceOperands outputs(device, outputs_of(problem));
  const int plans = variants.for_each_plan(problem, [&](harness::ReadyPlan& plan) {
    plan.bind(uploaded, outputs);
    outputs.poison();
    plan.enqueue();
    // The first rows, those around 2^31 bytes, and the last, which pass 2^31 elements and 2^32 bytes.
    constexpr int64_t kWindow = 2048;
    std::vector<std::byte> window(kWindow * kRowBytes);
    for (const int64_t row : {int64_t{0}, (kRows - kWindow) / 2, kRows - kWindow}) {
      device.download(window.data(),
                      static_cast<std::byte*>(outputs.entries()[0].buffer.data()) + row * kRowBytes,
                      window.size());
      INFO("from row " << row);
      CHECK(std::memcmp(window.data(), features.data() + row * kRowBytes, window.size()) == 0);
    }
    outputs.check_guards();
  });
  CHECK(plans > 0);
}

}  // namespace

TEST_CASE("offsets may pass 2^31", "[.][huge]") {
  EveryVariant variants;
  if (variants.device() == nullptr) return;
  if (variants.device()->info().memory_bytes < kMemoryNeeded) {
    return skip(text("needs a device with {} GiB", kMemoryNeeded >> 30));
  }
  const SharedRows rows = isolated_rows();
  const Tensor features = varied_features();
  for (Layer layer : {bare_layer(), bare_layer(Op::conv, Pass::dgrad),
                      Layer{.channels_in = 1,
                      .channels_out = 1,
                      .dtype = Dtype::fp32,
                      .window = kPointWindow,
                      .groups = kChannels},
                      bare_layer(Op::max_pool)}) {
    layer.dtype = Dtype::fp16;
    layer.window = {.kernel = {3, 3, 3}, .padding = {1, 1, 1}};
    layer.channels_in = layer.channels_out = kChannels;
    check_copies(variants, {layer, rows, rows, nullptr, kRows}, features);
  }
}

}  // namespace lb::test
