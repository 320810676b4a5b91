#pragma once

#include "device/device.hpp"

// Defined in cuda/, or as "there is none" in a build without CUDA.
namespace lb {

DeviceSurvey survey_gpus();
// Throws InputError, saying why, if the GPU is absent or cannot run this build.
std::unique_ptr<Device> open_gpu(int ordinal);

}  // namespace lb
