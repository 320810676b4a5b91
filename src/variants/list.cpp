#include "variants/variant.hpp"

namespace lb {

void add_cpu_variants(VariantList& list);
void add_direct_variants(VariantList& list);
void add_map_variants(VariantList& list);
void add_pair_variants(VariantList& list);
void add_implicit_variants(VariantList& list);
void add_auto_variant(VariantList& list);

VariantList builtin_variants() {
  VariantList list;
  add_cpu_variants(list);
#ifdef LATTICEBENCH_HAS_CUDA
  add_direct_variants(list);
  add_map_variants(list);
  add_pair_variants(list);
  add_implicit_variants(list);
  add_auto_variant(list);
#endif
  return list;
}

}  // namespace lb
