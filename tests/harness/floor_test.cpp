#include "harness/floor.hpp"

#include "support/catch.hpp"

namespace lb::test {

TEST_CASE("the floor is the slower of moving the bytes and doing the FLOP") {
  const SharedRows rows = make_rows({{0, 0, 0, 0}});
  const Problem problem{{.channels_in = 10, .channels_out = 10, .dtype = Dtype::fp32, .window = kPointWindow},
                        rows,
                        rows,
                        nullptr,
                        1};
  const auto device = open_device(DeviceKind::cpu);
  Environment known{.copy_bytes_per_s = 1e6, .matrix_flop_per_s = {{"fp32", 1e6}}};
  CHECK(harness::Floors().us(problem, *device, known) == Approx(least_bytes(problem)));
  known.copy_bytes_per_s = 1e9;
  CHECK(harness::Floors().us(problem, *device, known) == Approx(200));
}

}  // namespace lb::test
