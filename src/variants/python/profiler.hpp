#pragma once

#include <functional>

namespace lb::python {

// A harness::ActivityMeter on PyTorch's profiler, which sees the GPU work of the whole process.
double busy_microseconds(const std::function<void()>& run, int launches);

}  // namespace lb::python
