#include "device/gpu_presence.hpp"

#include <algorithm>
#include <fstream>
#include <string>

#include "core/text.hpp"

namespace lb {
namespace {

// CUDA stops at the first entry that names no GPU, as in "", "-1" or "none". An index or a UUID that it does
// not find is a lost GPU, and no wish for the CPU.
bool hides_every_gpu(std::string visible_devices) {
  visible_devices.erase(0, visible_devices.find_first_not_of(' '));
  return std::ranges::none_of(std::initializer_list<const char*>{"[0-9]*", "GPU-*", "MIG-*"},
                              [&](const char* entry) { return glob_matches(entry, visible_devices); });
}

// Class 3 holds display and 3D controllers. NVIDIA also makes bridges, switches and sound devices.
bool is_nvidia_gpu(const std::filesystem::directory_entry& device) {
  std::string vendor, kind;
  std::ifstream(device.path() / "vendor") >> vendor;
  std::ifstream(device.path() / "class") >> kind;
  return vendor == "0x10de" && kind.starts_with("0x03");
}

}  // namespace

bool is_gpu_present(CudaAnswer answer, const char* visible_devices,
                    const std::filesystem::path& pci_devices) {
  if (visible_devices != nullptr && hides_every_gpu(visible_devices)) return false;
  std::error_code ignored;
  return answer == CudaAnswer::failure ||
         std::ranges::any_of(std::filesystem::directory_iterator(pci_devices, ignored), is_nvidia_gpu);
}

}  // namespace lb
