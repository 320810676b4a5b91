#pragma once

#include <string>
#include <vector>

#include "core/json/json_node.hpp"
#include "sweep/sweep.hpp"

namespace lb {

// The part of load_sweep that touches no file: the clouds' `files` stay as typed. Throws InputError.
Sweep parse_sweep(const JsonNode& root, const std::vector<std::string>& known_variants = {});

}  // namespace lb
