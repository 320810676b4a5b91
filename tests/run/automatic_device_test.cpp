#include "device/gpu_presence.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"
#include "worker/device_name.hpp"

namespace lb::test {

TEST_CASE("of all PCI devices, only NVIDIA's display and 3D controllers are GPUs") {
  const Scratch bus;
  const auto is_found = [&] { return is_gpu_present(CudaAnswer::nothing_there, nullptr, bus.path()); };
  const auto plug = [&](const std::string& slot, const std::string& vendor, const std::string& kind) {
    bus.write(slot + "/vendor", vendor + "\n");
    bus.write(slot + "/class", kind + "\n");
  };
  CHECK(!is_gpu_present(CudaAnswer::nothing_there, nullptr, bus.path() / "absent"));
  plug("0000:00:02.0", "0x8086", "0x030000");
  plug("0000:01:00.1", "0x10de", "0x040300");
  plug("0000:02:00.0", "0x10de", "0x068000");
  bus.write("0000:03:00.0/vendor", "0x10de\n");
  CHECK(!is_found());

  plug("0000:01:00.0", "0x10de", GENERATE("0x030000", "0x030200"));
  CHECK(is_found());
  CHECK(!is_gpu_present(CudaAnswer::nothing_there, "", bus.path()));
}

TEST_CASE("a failing driver stands for a GPU, unless every GPU is hidden on purpose") {
  const Scratch bus;
  CHECK(is_gpu_present(CudaAnswer::failure, nullptr, bus.path()));
  for (const char* shown : {"0", " 1", "7,-1", "GPU-8932f937", "MIG-GPU-8932f937/1/0"})
    CHECK(is_gpu_present(CudaAnswer::failure, shown, bus.path()));
  for (const char* hidden : {"", " ", "-1", "-1,0", "none", "NoDevFiles"})
    CHECK(!is_gpu_present(CudaAnswer::failure, hidden, bus.path()));
}

TEST_CASE("auto takes the first GPU that works, and the CPU only where there is no GPU") {
  const DeviceInfo cpu{.kind = DeviceKind::cpu}, second{.kind = DeviceKind::cuda, .ordinal = 1};
  const DeviceSurvey mixed{{second, cpu}}, bare{{cpu}, "no driver"}, broken{{cpu}, "too old", true};
  CHECK(worker::automatic_device(mixed).option() == "cuda:1");
  CHECK(worker::automatic_device(bare).option() == "cpu");
  CHECK(contains(message_of([&] { worker::automatic_device(broken); }),
                 "too old. To run on the CPU, give --device cpu"));
}

}  // namespace lb::test
