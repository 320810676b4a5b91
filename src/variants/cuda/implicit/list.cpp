#include "variants/variant.hpp"

namespace lb {

void add_implicit_variants(VariantList& /*list*/) {}

}  // namespace lb
