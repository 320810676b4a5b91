// For trials of the gate. `planted` computes its convolution PLANTED_ROUNDS times over and `steady` ten
// times, so builds with 10 and 11 differ by a tenth of one kernel's work and in nothing else.
#include <array>

#include "plain_conv.hpp"

namespace lb::test {
namespace {

#ifdef __CUDACC__
// The output may alias the inputs, so no round can be left out.
__global__ void convolve(PlainConv conv, int rounds) {
  if (own_element() >= conv.elements()) return;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) conv.write(own_element());
}

const char* launch(const lb_call* call, int rounds) { return launch_per_element(convolve, call, rounds); }
#else
const char* launch(const lb_call* call, int rounds) {
  const PlainConv conv(*call);
  for (int round = 0; round < rounds; ++round) {
    for (int64_t element = 0; element < conv.elements(); ++element) conv.write(element);
  }
  return nullptr;
}
#endif

const std::array<lb_variant, 2> kVariants{
    plain_variant("planted", kDevice, [](const lb_call* call) { return launch(call, PLANTED_ROUNDS); }),
    plain_variant("steady", kDevice, [](const lb_call* call) { return launch(call, 10); })};

}  // namespace
}  // namespace lb::test

const lb_plugin* latticebench_plugin() {
  static const lb_plugin plugin{LB_PLUGIN_VERSION, 2, lb::test::kVariants.data()};
  return &plugin;
}
