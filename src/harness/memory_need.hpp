#pragma once

#include "core/problem.hpp"

namespace lb::harness {

// An estimate in bytes, with room for two tables' worth of map products but without a variant's workspace.
struct MemoryNeed {
  double device = 0;  // on the CPU this comes on top of `host`
  double host = 0;
};

MemoryNeed memory_need(const Problem& problem);

}  // namespace lb::harness
