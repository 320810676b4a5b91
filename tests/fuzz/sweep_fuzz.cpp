// The sweep parser, as scripts/fuzz runs it. configs/*.json make good seeds.
#include <cstdlib>
#include <set>

#include "core/error.hpp"
#include "sweep/layer_keys.hpp"
#include "sweep/parse.hpp"

namespace {

bool is_consistent(const lb::Sweep& sweep) {
  std::set<std::string> ids;
  for (const lb::Case& one : sweep.cases) {
    if (!ids.insert(one.id).second || lb::why_impossible(one.layer) || !sweep.clouds.contains(one.cloud))
      return false;
  }
  for (const lb::NetworkRun& run : sweep.networks) {
    for (const lb::NetworkLaunch& launch : run.launches) {
      if (!ids.contains(launch.case_id)) return false;
    }
  }
  return !ids.empty();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    if (!is_consistent(
            lb::parse_sweep(lb::JsonNode::parse({reinterpret_cast<const char*>(data), size}, "input"))))
      std::abort();
  } catch (const lb::InputError&) {
    // A refusal is a right answer.
  }
  return 0;
}
