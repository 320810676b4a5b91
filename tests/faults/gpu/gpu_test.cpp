#include "support/gpu.hpp"
#include "faults/every_variant.hpp"

std::unique_ptr<lb::Device> lb::test::open_tested_device() { return gpu_or_skip(); }
