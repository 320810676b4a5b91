#pragma once

#include <string>

#include "variants/variant.hpp"

namespace lb {

// Loads a shared library written against latticebench/plugin.h, for the rest of the process.
// Throws InputError, naming the file, if it is no plug-in of this version or takes a name that `list` has.
void add_plugin_variants(const std::string& path, VariantList& list);

}  // namespace lb
