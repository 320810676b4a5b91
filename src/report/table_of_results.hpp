#pragma once

#include <string>
#include <vector>

#include "core/result.hpp"

namespace lb::report {

// One block per case, with a star on its fastest result, and a count by status at the end.
std::string table_of_results(const std::vector<Result>& results);

}  // namespace lb::report
