#pragma once

#include <string>

#include "kernels/pool/groups.hpp"
#include "variants/plan_context.hpp"

namespace lb::cuda {

using TableSource = kernels::Table (*)(PlanContext&);

// The `count` groups of a table that is itself a map product, stored under `key`.
kernels::Groups groups_of(PlanContext& context, const std::string& key, TableSource table, int64_t count);

}  // namespace lb::cuda
