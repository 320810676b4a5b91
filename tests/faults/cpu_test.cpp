#include "faults/every_variant.hpp"

std::unique_ptr<lb::Device> lb::test::open_tested_device() { return open_device(DeviceKind::cpu); }
