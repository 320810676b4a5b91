#pragma once

#include <string>

#include "variants/variant.hpp"

namespace lb::tune {

// Gives each kind of device a variant named `auto`, which hands every problem to another variant: by the
// nearest entry of the table, if a path is given, or else by the library's rule. Its one configuration names
// the choice. Throws InputError if the table cannot be read, and so does the variant if the table is another
// device's or names a variant that is not in the list.
void add_auto_variants(VariantList& variants, const std::string& table_path);

}  // namespace lb::tune
