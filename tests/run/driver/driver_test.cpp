#include "device/gpu_presence.hpp"
#include "support/desk.hpp"

namespace lb::test {
namespace {

constexpr const char* kTooOld = "MOCK_VERSION=11040";
constexpr const char* kCheck = "run sweep.json --check-only --variants auto";

std::string failing_with(int code) { return text("MOCK_VERSION=99000 MOCK_ERROR={}", code); }

Ended with_driver(Desk& desk, const std::string& variables, const std::string& arguments) {
  return desk.type(
      text("unset CUDA_VISIBLE_DEVICES && export LD_LIBRARY_PATH='{}/tests/mock_driver' {} && {}",
           LATTICEBENCH_BUILD_DIR, variables, Desk::tool(arguments)));
}

}  // namespace

TEST_CASE("no command takes the CPU in place of a GPU whose driver is too old") {
  Desk desk;
  const std::vector<std::string> commands{
      kCheck,
      text("{} --in-process", kCheck),
      "tune sweep.json -o table.json",
      "gate sweep.json --calibrate",
      text("gate sweep.json --base '{}'", kBinary),
      text("conform --plugin '{}'", plugin_path("example_cpu")),
      text("apply '{}' --variant auto --out out", LATTICEBENCH_SAMPLE_CASE)};
  for (const std::string& command : commands) {
    INFO(command);
    const Ended ended = with_driver(desk, kTooOld, command);
    CHECK(ended.status == 2);
    CHECK(contains(ended.err, "the NVIDIA driver serves CUDA 11.4"));
    CHECK(contains(ended.err, "give --device cpu"));
  }
}

TEST_CASE("a driver that does not match its library or cannot start is refused with its cause") {
  Desk desk;
  check_refused(with_driver(desk, failing_with(803), kCheck), "driver combination");
  check_refused(with_driver(desk, failing_with(999), kCheck), "starting CUDA: unknown error");
}

TEST_CASE("an unusable GPU leaves the CPU, the list and a dry run") {
  Desk desk;
  CHECK(with_driver(desk, kTooOld, text("{} --device cpu", kCheck)).status == 0);
  CHECK(with_driver(desk, kTooOld, "run sweep.json --dry-run").status == 0);
  CHECK(
      contains(with_driver(desk, kTooOld, "list").out, "No usable GPU: the NVIDIA driver serves CUDA 11.4"));
  const Ended hidden = with_driver(desk, text("{} CUDA_VISIBLE_DEVICES=", kTooOld), kCheck);
  CHECK(hidden.status == 0);
  CHECK(contains(hidden.err, "running on the CPU"));
}

TEST_CASE("with the stub or a driver that has no device, the machine's hardware decides") {
  Desk desk;
  for (const auto& [code, cause] : {std::pair{34, "stub"}, {100, "shows no GPU"}}) {
    const Ended ended = with_driver(desk, failing_with(code), kCheck);
    CHECK(ended.status == (is_gpu_present(CudaAnswer::nothing_there, nullptr) ? 2 : 0));
    CHECK(contains(ended.err, cause));
  }
}

}  // namespace lb::test
