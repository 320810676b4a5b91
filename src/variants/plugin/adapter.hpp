#pragma once

#include <latticebench/plugin.h>

#include <memory>
#include <string>
#include <vector>

#include "variants/variant.hpp"

namespace lb::plugin {

// A plug-in's entry as a variant like any other.
std::shared_ptr<const Variant> make_variant(const lb_variant& entry, VariantInfo info,
                                            std::vector<std::string> configs);

}  // namespace lb::plugin
