#include "variants/cuda/direct/variants.hpp"

namespace lb {

void add_direct_variants(VariantList& list) {
  list.insert(list.end(), {cuda::make_direct(), cuda::make_depthwise(), cuda::make_pool_gather(),
                           cuda::make_pool_scatter(), cuda::make_global_pool(), cuda::make_voxel_gather(),
                           cuda::make_voxel_scatter()});
}

}  // namespace lb
