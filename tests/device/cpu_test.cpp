#include "device/device_contract.hpp"
#include "device/sampling.hpp"

namespace lb::test {

TEST_CASE("the CPU keeps the device contract") {
  const auto device = open_device(DeviceKind::cpu);
  check_round_trips(*device);
  check_poison_and_guards(*device);
  check_out_of_memory(*device);
  check_digests(*device);
  check_brackets(*device);
  check_samplers(*device);
}

TEST_CASE("the CPU has ceilings, measured once") {
  const auto device = open_device(DeviceKind::cpu);
  const double copy_rate = device->copy_bytes_per_s();
  CHECK(copy_rate > 0);
  CHECK(device->copy_bytes_per_s() == copy_rate);
  CHECK(device->matrix_flop_per_s(Dtype::fp32) > 0);
}

TEST_CASE("a survey ends with the CPU, and says why if that is all") {
  const DeviceSurvey survey = survey_devices();
  REQUIRE(!survey.devices.empty());
  CHECK(survey.devices.back().kind == DeviceKind::cpu);
  CHECK(survey.devices.back().processors > 0);
  CHECK(survey.why_no_gpu.empty() == (survey.devices.size() > 1));
}

TEST_CASE("a GPU that is not there is the user's mistake") {
  CHECK_THROWS_AS(open_device(DeviceKind::cuda, 999), InputError);
  CHECK(contains(message_of([] { open_device(DeviceKind::cuda, 999); }), "cannot use cuda:999: "));
}

TEST_CASE("a warm sample is filled with launches, and a cold one is a single launch") {
  CHECK(launches_per_sample({.sample_us = 1000}, 100, 50) == 10);
  CHECK(launches_per_sample({.sample_us = 1000}, 0, 50) == 50);
  CHECK(launches_per_sample({.sample_us = 1000}, 1e6, 50) == 1);
  CHECK(launches_per_sample({.mode = TimingMode::cold}, 1, 50) == 1);
}

}  // namespace lb::test
