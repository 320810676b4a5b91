#pragma once

#include <string>

#include "variants/variant.hpp"

namespace lb::tune {

// Gives each kind of device a variant named `auto`, which hands every problem to another variant: by the
// nearest entry of the table, if a path is given; else to a variant that specialises in the layer; else to
// the device's built-in rule, which is the listed variant of that name and leaves the list; else to the first
// of the `builtin_count` built-in ones that can run it. Its one configuration names the choice. Throws
// InputError if the table cannot be read, and so does the variant if the table is another device's or names a
// variant that is not in the list.
void add_auto_variants(VariantList& variants, size_t builtin_count, const std::string& table_path);

}  // namespace lb::tune
