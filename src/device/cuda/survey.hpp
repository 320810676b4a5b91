#pragma once

#include "core/device_info.hpp"

namespace lb::cuda {

// Makes the GPU this thread's current one. Throws InputError, saying why, if it cannot be used.
DeviceInfo select_gpu(int ordinal);

}  // namespace lb::cuda
