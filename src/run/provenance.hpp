#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/result.hpp"

// What a stored file says of the things that were measured.
namespace lb::run {

// Of each --label KEY=VALUE. Throws InputError.
std::map<std::string, std::string> parse_labels(const std::vector<std::string>& typed);

// `tuning` is empty for none. A file that cannot be read gets no digest: in a gate, it may be a name that
// only the other build can open.
void add_sources(Environment& environment, const std::vector<std::string>& plugins,
                 const std::string& tuning);

}  // namespace lb::run
