#pragma once

#include "device/device.hpp"

namespace lb::cpu {

DeviceInfo describe_cpu();
// Its queue is the calling thread: work is done by the time that it is enqueued.
std::unique_ptr<Device> open_cpu();

}  // namespace lb::cpu
