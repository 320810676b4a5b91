#pragma once

#include "device/device.hpp"

// Each takes about 20 ms, and gives 0 if it cannot be measured.
namespace lb::cuda {

double measure_copy_rate(Device& device);
double measure_matrix_rate(Device& device, Dtype dtype);

}  // namespace lb::cuda
