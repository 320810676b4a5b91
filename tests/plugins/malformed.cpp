// A plug-in whose description has the mistake that the variable MISTAKE names.
#include <cstdlib>
#include <string_view>

#include "plain_conv.hpp"

const lb_plugin* latticebench_plugin() {
  static lb_variant variant;
  static lb_plugin plugin;
  variant = lb::test::plain_variant("mine", "cpu", [](const lb_call*) { return "never launched"; });
  plugin = {LB_PLUGIN_VERSION, 1, &variant};
  const char* const named = std::getenv("MISTAKE");
  const std::string_view mistake = named != nullptr ? named : "";
  if (mistake == "null") return nullptr;
  if (mistake == "version") ++plugin.version;
  if (mistake == "empty") plugin.variant_count = 0;
  if (mistake == "name") variant.name = "my/kernel";
  if (mistake == "taken") variant.name = "cpu_pool";
  if (mistake == "dtype") variant.dtypes = "fp32 half";
  if (mistake == "op") variant.ops = "blur";
  if (mistake == "passes") variant.passes = nullptr;
  if (mistake == "config") variant.configs = "small best";
  if (mistake == "launch") variant.launch = nullptr;
  return &plugin;
}
