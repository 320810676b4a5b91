#pragma once

#include <cstdlib>
#include <filesystem>

namespace lb {

// What CUDA said when it gave no usable GPU.
enum class CudaAnswer {
  nothing_there,  // no driver, the stub library, a driver with no device, or a build without CUDA
  failure,        // a driver or a GPU that does not work
};

// Whether the machine has a GPU all the same, and the user has not hidden it.
bool is_gpu_present(CudaAnswer answer, const char* visible_devices = std::getenv("CUDA_VISIBLE_DEVICES"),
                    const std::filesystem::path& pci_devices = "/sys/bus/pci/devices");

}  // namespace lb
