#pragma once

#include <memory>
#include <string>
#include <vector>

#include "variants/plugin/entry.hpp"

namespace lb::plugin {

// A plug-in's entry as a variant like any other.
std::shared_ptr<const Variant> make_variant(std::shared_ptr<const Entry> entry, VariantInfo info,
                                            std::vector<std::string> configs, std::string peer);

}  // namespace lb::plugin
