#include "variants/cuda/pairs/variants.hpp"

namespace lb {

void add_pair_variants(VariantList& list) {
  cuda::add_gather_gemm_scatter_variants(list);
  cuda::add_fetch_variants(list);
  cuda::add_wgrad_variants(list);
}

}  // namespace lb
