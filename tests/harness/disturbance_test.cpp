#include "harness/bench.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

// The true time is 160 us, and a disturbed sample reads 12,000.
class BusySampler : public Sampler {
 public:
  BusySampler(double disturbed_share, uint64_t seed) : disturbed_share_(disturbed_share), random_(seed) {}

  Sample take() override {
    const bool disturbed = random_.real() < disturbed_share_;
    return {.microseconds = disturbed ? 12'000.0 : 160.0, .disturbed = disturbed};
  }
  int launches() const override { return 1; }

 private:
  double disturbed_share_;
  Random random_;
};

}  // namespace

TEST_CASE("disturbed samples are taken again, even where they are the most") {
  const auto device = open_device(DeviceKind::cpu);
  harness::Bench bench(*device, TimingMode::warm, {});
  for (uint64_t seed = 0; seed < 50; ++seed) {
    BusySampler sampler(0.8, seed);
    CHECK(bench.time(sampler, {}).samples == std::vector<double>(5, 160));
  }
  CHECK(bench.disturbances() == 0);
}

TEST_CASE("a timing that is always disturbed ends, and is counted") {
  const auto device = open_device(DeviceKind::cpu);
  harness::Bench bench(*device, TimingMode::warm, {});
  BusySampler sampler(1, 0);
  CHECK(bench.time(sampler, harness::Effort::brief()).samples.size() >= 6);
  CHECK(bench.time(sampler, harness::Effort::rehearsal()).samples.size() == 1);
  CHECK(bench.disturbances() == 2);
}

}  // namespace lb::test
