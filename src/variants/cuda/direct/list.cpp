#include "variants/cuda/direct/variants.hpp"

namespace lb {

void add_direct_variants(VariantList& list) {
  list.insert(list.end(), {cuda::make_direct(), cuda::make_depthwise(), cuda::make_pool_gather(),
                           cuda::make_pool_scatter()});
}

}  // namespace lb
