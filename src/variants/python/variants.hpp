#pragma once

#include <string>
#include <vector>

#include "variants/variant.hpp"

// Both need an attached Python, and throw InputError.
namespace lb::python {

void add_file_variants(const std::string& path, VariantList& list);
// "all" stands for the installed ones.
void add_peer_variants(const std::vector<std::string>& names, VariantList& list);

}  // namespace lb::python
