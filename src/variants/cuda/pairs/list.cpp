#include "variants/variant.hpp"

namespace lb {

void add_pair_variants(VariantList& /*list*/) {}

}  // namespace lb
