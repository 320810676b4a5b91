#pragma once

#include <cstdint>
#include <latticebench/layer.hpp>

// Input past these limits is refused before any work is done.
namespace lb::limits {

constexpr int64_t kSweepBytes = 4 << 20;
constexpr int kNesting = 32;
constexpr int64_t kCases = 100'000;
constexpr int kChannels = 8192;
constexpr int64_t kRows = latticebench::kMostRows;
constexpr int kBatches = 65'536;
constexpr int64_t kUnpackedBytes = int64_t{2} << 30;  // of one member of a zip archive

}  // namespace lb::limits
