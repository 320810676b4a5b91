#pragma once

#include <string>
#include <vector>

#include "core/result.hpp"

namespace lb::report {

// A network's time by layer and by map, and their sum beside the replayed time. Identical layers share a
// line. `results` holds the chosen ones.
std::string table_of_network(const NetworkTotal& network, const std::vector<Result>& results);

}  // namespace lb::report
