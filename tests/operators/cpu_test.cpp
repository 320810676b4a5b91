#include "operators/random_cases.hpp"

namespace lb::test {

TEST_CASE("the CPU variants agree with the reference on random layers") {
  const auto device = open_device(DeviceKind::cpu, 0);
  RandomCases cases(*device, {"*"});
  cases.check_convolutions(90);
  cases.check_local_pools(150);
  cases.check_global_pools(60);
  cases.check_points(100);
}

}  // namespace lb::test
