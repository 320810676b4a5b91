#pragma once

#include <string>

#include "variants/variant.hpp"

namespace lb::plugin {

// Loads a shared library written against latticebench/plugin.h, for the rest of the process.
// Throws InputError, naming the file, if it is no plug-in that this build knows or takes a name that `list`
// has.
void add_library_variants(const std::string& path, VariantList& list);

}  // namespace lb::plugin
