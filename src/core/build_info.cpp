#include "core/build_info.hpp"

namespace lb {

const BuildInfo& build_info() {
  static const BuildInfo info{"0.1.0", "unknown", "", "", ""};
  return info;
}

std::string version_text() { return "latticebench " + build_info().version; }

}  // namespace lb
