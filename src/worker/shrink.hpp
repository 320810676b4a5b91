#pragma once

#include <cstdint>
#include <filesystem>

#include "harness/harness.hpp"

namespace lb::worker {

struct ShrinkOptions {
  std::filesystem::path folder;
  uint64_t seed = 0;
  double seconds = 0;  // no probe starts later than this
};

// Writes a case folder with as few of the case's voxels as still make the variant fail, or with all of them
// if no small part does. Parts that may crash or hang are written before they are tried, so a process that
// dies in here leaves the part that killed it.
void save_shrunk_case(harness::Harness& harness, const reference::Posed& whole, const Variant& variant,
                      const Result& failed, const ShrinkOptions& options);

}  // namespace lb::worker
