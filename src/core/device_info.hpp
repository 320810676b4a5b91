#pragma once

#include <cstdint>
#include <latticebench/device.hpp>
#include <string>

#include "core/names.hpp"

namespace lb {

using latticebench::DeviceKind;

struct DeviceInfo {
  DeviceKind kind = DeviceKind::cpu;
  int ordinal = 0;
  std::string name;
  std::string driver;          // empty for the CPU
  int compute_capability = 0;  // 90 for Hopper
  int code_architecture = 0;  // what the code that runs was compiled for: 75 when old PTX is compiled at load
  int processors = 0;         // multiprocessors, or CPU threads
  int64_t memory_bytes = 0;
  int64_t cache_bytes = 0;          // the last level
  int64_t shared_memory_bytes = 0;  // the most that one block may ask for

  latticebench::Hardware hardware() const {
    return {kind,
            ordinal,
            compute_capability,
            code_architecture,
            processors,
            static_cast<size_t>(cache_bytes),
            static_cast<size_t>(shared_memory_bytes)};
  }
  // As --device names it.
  std::string option() const { return kind == DeviceKind::cpu ? "cpu" : "cuda:" + std::to_string(ordinal); }
};

enum class TimingMode { warm, cold };
LB_ENUM_NAMES(TimingMode, "warm", "cold")

}  // namespace lb
