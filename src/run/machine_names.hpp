#pragma once

#include <string>
#include <string_view>

#include "core/result.hpp"

// Result files get shared, and a plug-in's or a library's message may tell of the machine.
namespace lb::run {

// With each absolute path cut to its last part, each URL to its scheme, and `host` replaced by "<host>".
std::string without_machine_names(std::string_view message, std::string_view host);

// For this host.
std::string without_machine_names(std::string_view message);

// Does that to the reason.
void drop_machine_names(Result& result);

}  // namespace lb::run
