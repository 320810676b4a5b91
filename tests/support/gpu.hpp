#pragma once

#include "device/device.hpp"
#include "support/catch.hpp"

namespace lb::test {

// Null, after a visible skip, if there is no GPU.
inline std::unique_ptr<Device> gpu_or_skip() {
  const DeviceSurvey survey = survey_devices();
  if (survey.why_no_gpu.empty()) return open_device(DeviceKind::cuda, survey.devices.front().ordinal);
  skip(survey.why_no_gpu);
  return nullptr;
}

}  // namespace lb::test
