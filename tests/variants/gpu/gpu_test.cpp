#include "support/gpu.hpp"
#include "variants/every_variant.hpp"
#include "variants/random_cases.hpp"

namespace lb::test {

std::unique_ptr<Device> open_tested_device() { return gpu_or_skip(); }

TEST_CASE("the direct and depthwise convolutions agree with the reference on random layers") {
  const auto device = gpu_or_skip();
  if (device) RandomCases(*device, {"direct", "depthwise"}).check_convolutions(90);
}

TEST_CASE("the local pools agree with the reference on random layers") {
  const auto device = gpu_or_skip();
  if (device) RandomCases(*device, {"pool_*"}).check_local_pools(150);
}

TEST_CASE("the global pools agree with the reference on interleaved and empty batch items") {
  const auto device = gpu_or_skip();
  if (device) RandomCases(*device, {"global_pool"}).check_global_pools(60);
}

TEST_CASE("voxelize and devoxelize agree with the reference on crowded, far and non-finite points") {
  const auto device = gpu_or_skip();
  if (device) RandomCases(*device, {"voxel_*"}).check_points(100);
}

}  // namespace lb::test
