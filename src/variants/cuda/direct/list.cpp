#include "variants/variant.hpp"

namespace lb {

void add_direct_variants(VariantList& /*list*/) {}

}  // namespace lb
