#pragma once

#include <string>
#include <vector>

#include "core/result.hpp"

namespace lb::stats {

struct NamedShard {
  std::string name;  // for messages
  ResultFile file;
};

// All the shards of one run, in any order. Throws InputError for a missing, repeated or foreign one.
ResultFile merge_shards(std::vector<NamedShard> shards);

}  // namespace lb::stats
