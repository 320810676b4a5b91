#include "variants/cpu/families.hpp"

namespace lb {

void add_cpu_variants(VariantList& list) {
  cpu::add_gather_gemm(list);
  cpu::add_reductions(list);
  cpu::add_hash_map(list);
}

}  // namespace lb
