#include "variants/variant.hpp"

namespace lb {

void add_cpu_variants(VariantList& /*list*/) {}

}  // namespace lb
