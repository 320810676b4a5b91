// Each variant spends a known time on each step. With DEARER, one of its costs is three times as high.
#include <array>
#include <chrono>

#include "plain_conv.hpp"

namespace lb::test {
namespace {

#ifdef DEARER
constexpr int kFactor = 3;
#else
constexpr int kFactor = 1;
#endif

const char* spend(int microseconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
  while (std::chrono::steady_clock::now() < end) {
  }
  return nullptr;
}

template <int Microseconds>
const char* step(const lb_call* /*call*/) {
  return spend(Microseconds);
}

template <int Microseconds>
const char* convolve(const lb_call* call) {
  const PlainConv conv(*call);
  for (int64_t element = 0; element < conv.elements(); ++element) conv.write(element);
  return spend(Microseconds);
}

template <int Factor>
const char* plan_with_memory(const lb_problem* problem, const char* config, lb_plan* plan) {
  plan->workspace_bytes = plan->packed_bytes = size_t{1024} * Factor;
  plan->schedule_bytes = plan->schedule_workspace_bytes = size_t{1} << (Factor > 1 ? 22 : 10);
  return plain_plan(problem, config, plan);
}

template <int Map, int Packing, int Memory>
lb_variant costly(const char* name) {
  lb_variant variant = plain_variant(name, kDevice, convolve<50>, plan_with_memory<Memory>);
  variant.schedule = step<100 * Map>;
  variant.pack = step<20 * Packing>;
  return variant;
}

// The last is longer than any scheduler's time slice.
const std::array<lb_variant, 4> kVariants{
    costly<kFactor, 1, 1>("dear_map"), costly<1, kFactor, 1>("dear_packing"),
    costly<1, 1, kFactor>("dear_memory"), plain_variant("lengthy", kDevice, convolve<25'000>)};

}  // namespace
}  // namespace lb::test

const lb_plugin* latticebench_plugin() {
  static const lb_plugin plugin{LB_PLUGIN_VERSION, lb::test::kVariants.size(), lb::test::kVariants.data()};
  return &plugin;
}
