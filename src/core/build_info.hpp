#pragma once

#include <string>

namespace lb {

struct BuildInfo {
  std::string version;
  std::string commit;         // with "-dirty" if the sources differ from it; "unknown" outside git
  std::string build;          // build type, compiler and architectures
  std::string toolkit;        // CUDA's version; empty without it
  std::string architectures;  // empty without CUDA
};

const BuildInfo& build_info();
std::string version_text();

}  // namespace lb
