#include "variants/variant.hpp"

namespace lb {

void add_map_variants(VariantList& /*list*/) {}

}  // namespace lb
