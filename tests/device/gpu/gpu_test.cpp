#include "support/gpu.hpp"

#include "device/device_contract.hpp"

namespace lb::test {

TEST_CASE("a GPU keeps the device contract") {
  const auto device = gpu_or_skip();
  if (!device) return;
  check_round_trips(*device);
  check_poison_and_guards(*device);
  check_out_of_memory(*device);
  check_digests(*device);
  check_brackets(*device);
  check_samplers(*device);
}

TEST_CASE("work that waits without declaring it fails its capture and leaves the GPU usable") {
  const auto device = gpu_or_skip();
  if (!device) return;
  CHECK(
      contains(message_of([&] { device->sampler({[&] { device->synchronise(); }}); }), "capturing a graph"));
  check_samplers(*device);
}

TEST_CASE("a GPU has ceilings") {
  const auto device = gpu_or_skip();
  if (!device) return;
  CHECK(device->copy_bytes_per_s() > 0);
  if (device->matrix_flop_per_s(Dtype::fp32) == 0) return skip("needs cuBLAS");
  CHECK(device->matrix_flop_per_s(Dtype::fp16) > 0);
  CHECK((device->matrix_flop_per_s(Dtype::fp8) > 0) == (device->info().compute_capability >= 89));
}

}  // namespace lb::test
