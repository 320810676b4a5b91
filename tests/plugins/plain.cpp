// Two sound variants that use nothing beyond version 1 of plugin.h.
#include <array>

#include "plain_conv.hpp"

namespace lb::test {
namespace {

const char* convolve(const lb_call* call) {
  const PlainConv conv(*call);
  for (int64_t element = 0; element < conv.elements(); ++element) conv.write(element);
  return nullptr;
}

const std::array<lb_variant, 2> kVariants{plain_variant("first", kDevice, convolve),
                                          plain_variant("second", kDevice, convolve)};

}  // namespace
}  // namespace lb::test

const lb_plugin* latticebench_plugin() {
  static const lb_plugin plugin{LB_PLUGIN_VERSION, lb::test::kVariants.size(), lb::test::kVariants.data()};
  return &plugin;
}
