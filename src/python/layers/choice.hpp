#pragma once

#include <latticebench/conv.hpp>
#include <span>
#include <string>

#include "python/layers/cloud.hpp"

namespace latticebench::layers {

// Replaces the table in use; an empty path leaves none. Gives warnings, a line each. Throws InputError if the
// table is bad, or is for neither this CPU nor one of the GPUs, which are named in their order.
std::string use_tuning(const std::string& path, std::span<const char* const> gpus);

struct Chosen {
  Conv conv;
  bool is_tuned = false;

  // As "variant config", and " tuned" if a table chose.
  std::string name() const;
};

Chosen choose_kernel(const Cloud& cloud, const Layer& layer, const Sites& sites, bool deterministic);

}  // namespace latticebench::layers
