#include "device/cuda/nvml.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "device/cuda/handles.hpp"

namespace lb::cuda {
namespace {

// The few calls that are needed, declared here because not every toolkit has nvml.h. Each returns 0 on
// success.
struct NvmlApi {
  int (*init)();
  int (*driver_version)(char* version, unsigned length);
  int (*device_by_bus_id)(const char* bus_id, void** device);
  int (*clock)(void* device, int clock_type, unsigned* mhz);
  int (*slowdown_reasons)(void* device, uint64_t* reasons);
};

constexpr int kSmClock = 1;
// The power cap, a hardware slowdown, two thermal limits and the power brake; not idling or a user's setting.
constexpr uint64_t kThrottleReasons = 0x04 | 0x08 | 0x20 | 0x40 | 0x80;

std::optional<NvmlApi> load_nvml() {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  const auto find = [&]<class Function>(const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    return function != nullptr;
  };
  NvmlApi api{};
  const bool usable = library != nullptr && find("nvmlInit_v2", api.init) &&
                      find("nvmlSystemGetDriverVersion", api.driver_version) &&
                      find("nvmlDeviceGetHandleByPciBusId_v2", api.device_by_bus_id) &&
                      find("nvmlDeviceGetClockInfo", api.clock) &&
                      (find("nvmlDeviceGetCurrentClocksEventReasons", api.slowdown_reasons) ||
                       find("nvmlDeviceGetCurrentClocksThrottleReasons", api.slowdown_reasons)) &&
                      api.init() == 0;
  return usable ? std::optional(api) : std::nullopt;
}

const std::optional<NvmlApi>& nvml() {
  static const std::optional<NvmlApi> api = load_nvml();
  return api;
}

}  // namespace

std::string driver_release() {
  std::array<char, 80> version{};
  if (!nvml() || nvml()->driver_version(version.data(), version.size()) != 0) return "";
  return version.data();
}

// NVML numbers GPUs its own way and ignores CUDA_VISIBLE_DEVICES, so they are matched by bus address.
ClockMonitor::ClockMonitor(int ordinal) {
  std::array<char, 32> bus_id{};
  require(cudaDeviceGetPCIBusId(bus_id.data(), bus_id.size(), ordinal), "finding the GPU's bus address");
  if (nvml() && nvml()->device_by_bus_id(bus_id.data(), &device_) != 0) device_ = nullptr;
}

ClockReading ClockMonitor::read() {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  if (device_ == nullptr || start < stale_at_) return last_;

  unsigned mhz = 0;
  uint64_t reasons = 0;
  last_.sm_mhz = nvml()->clock(device_, kSmClock, &mhz) == 0 ? static_cast<int>(mhz) : 0;
  last_.throttled = nvml()->slowdown_reasons(device_, &reasons) == 0 && (reasons & kThrottleReasons) != 0;

  // Queries get about a twentieth of the time.
  using std::chrono::milliseconds;
  const Clock::time_point end = Clock::now();
  stale_at_ = end + std::clamp<Clock::duration>(20 * (end - start), milliseconds(5), milliseconds(500));
  return last_;
}

}  // namespace lb::cuda
