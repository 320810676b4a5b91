#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/device.hpp"

namespace lb::worker {

inline constexpr const char* kAllGpus = "cuda:all";

// "cuda:0,1" as "cuda:0" and "cuda:1". "auto", "cpu" and "cuda:all" stay as they are. Throws InputError.
std::vector<std::string> split_device_list(const std::string& typed);

// The first GPU that works, or the CPU of a machine with no GPU. Throws InputError if its GPUs are unusable,
// since a run that passes on the CPU would hide that.
const DeviceInfo& automatic_device(const DeviceSurvey& survey);

struct OpenedDevice {
  std::unique_ptr<Device> device;
  int gpus = 0;            // on this machine; not counted for "cpu"
  std::string why_no_gpu;  // set if "auto" fell back to the CPU
};

// "auto", "cpu", "cuda" or "cuda:N". Throws InputError if there is no such device. All but "cpu" start CUDA.
OpenedDevice open_named_device(const std::string& name);

}  // namespace lb::worker
