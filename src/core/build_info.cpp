#include "core/build_info.hpp"

#include "commit.h"

namespace lb {

const BuildInfo& build_info() {
  static const BuildInfo info = [] {
    BuildInfo facts{LB_VERSION, LB_COMMIT, LB_BUILD_TYPE ", " LB_COMPILER, LB_TOOLKIT, LB_ARCHITECTURES};
    facts.build += ", " + (facts.architectures.empty() ? "CPU only" : facts.architectures);
    return facts;
  }();
  return info;
}

std::string version_text() {
  const BuildInfo& info = build_info();
  const std::string toolkit = info.toolkit.empty() ? "" : ", CUDA " + info.toolkit;
  return "latticebench " + info.version + " (commit " + info.commit + "; " + info.build + toolkit + ")";
}

}  // namespace lb
