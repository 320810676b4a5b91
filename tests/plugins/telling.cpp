// Variants that fail or decline with the message in the variable TOLD.
#include <cstdlib>
#include <iterator>

#include "plain_conv.hpp"

namespace lb::test {
namespace {

const char* fail(const lb_call* /*call*/) { return std::getenv("TOLD"); }
const char* decline(const lb_problem* /*problem*/, const char* /*config*/, lb_plan* /*plan*/) {
  return std::getenv("TOLD");
}

const lb_variant kVariants[] = {plain_variant("told_failure", "cpu", fail),
                                plain_variant("told_refusal", "cpu", fail, decline)};

}  // namespace
}  // namespace lb::test

const lb_plugin* latticebench_plugin() {
  static const lb_plugin plugin{LB_PLUGIN_VERSION, std::size(lb::test::kVariants), lb::test::kVariants};
  return &plugin;
}
