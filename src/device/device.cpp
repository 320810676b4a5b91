#include "device/device.hpp"

#include <random>

#include "core/error.hpp"
#include "core/text.hpp"
#include "device/cpu/cpu_device.hpp"
#include "device/gpu_presence.hpp"
#include "device/gpus.hpp"

namespace lb {

uint64_t digest_key() {
  static const uint64_t key = mix_bits(std::random_device()());
  return key;
}

DeviceSurvey survey_devices() {
  DeviceSurvey survey = survey_gpus();
  survey.devices.push_back(cpu::describe_cpu());
  return survey;
}

std::unique_ptr<Device> open_device(DeviceKind kind, int ordinal) {
  return kind == DeviceKind::cpu ? cpu::open_cpu() : open_gpu(ordinal);
}

#ifdef LATTICEBENCH_CPU_ONLY

DeviceSurvey survey_gpus() {
  return {{}, "this build has no CUDA", is_gpu_present(CudaAnswer::nothing_there)};
}

std::unique_ptr<Device> open_gpu(int ordinal) {
  throw InputError(text("cannot use cuda:{}: {}", ordinal, survey_gpus().why_no_gpu));
}

ProfilerRange::ProfilerRange(const std::string& /*name*/) {}
ProfilerRange::~ProfilerRange() = default;

#endif

}  // namespace lb
