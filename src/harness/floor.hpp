#pragma once

#include "core/problem.hpp"
#include "core/result.hpp"
#include "device/device.hpp"

namespace lb::harness {

// The least time that the device's ceilings allow; 0 if one of them cannot be measured.
// Ceilings that `known` lacks are measured and added to it.
double floor_us(const Problem& problem, Device& device, Environment& known);

}  // namespace lb::harness
