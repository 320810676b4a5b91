#pragma once

#include <array>
#include <optional>
#include <string>

#include "core/result.hpp"

// What a result or a network costs. Gates, comparisons and histories give each cost a line of its own.
namespace lb {

// Named as in a result file.
enum class Cost {
  time_us,
  schedule_us,
  pack_us,
  replayed_us,
  workspace_bytes,
  schedule_bytes,
  schedule_scratch_bytes,
  packed_bytes
};
LB_ENUM_NAMES(Cost, "time_us", "schedule_us", "pack_us", "replayed_us", "workspace_bytes", "schedule_bytes",
              "schedule_scratch_bytes", "packed_bytes")

// Those of a result beside its launch. They belong to its configuration, so only like ones compare.
inline constexpr std::array kCostsOfConfig{Cost::schedule_us,
                                           Cost::pack_us,
                                           Cost::workspace_bytes,
                                           Cost::schedule_bytes,
                                           Cost::schedule_scratch_bytes,
                                           Cost::packed_bytes};

// The others are memory, which is exact.
constexpr bool is_time(Cost cost) { return cost < Cost::workspace_bytes; }

// In microseconds or bytes; 0 if there is no such work. Nothing unless the result passed and tells it.
std::optional<double> cost_of(const Result& result, Cost cost);

// NETWORK/CLOUD/DTYPE/STEP
std::string network_id(const NetworkTotal& network);

// `owner` is the id of a result or a network. The launch goes by that id, and the rest by ID:COST.
std::string line_id(const std::string& owner, Cost cost);

}  // namespace lb
