#include "variants/every_variant.hpp"
#include "variants/random_cases.hpp"

namespace lb::test {

std::unique_ptr<Device> open_tested_device() { return open_device(DeviceKind::cpu); }

TEST_CASE("the CPU variants agree with the reference on random layers") {
  const auto device = open_device(DeviceKind::cpu, 0);
  RandomCases cases(*device, {"*"});
  cases.check_convolutions(90);
  cases.check_local_pools(150);
  cases.check_global_pools(60);
  cases.check_points(100);
}

}  // namespace lb::test
