#pragma once

#include "variants/variant.hpp"

namespace lb::cuda {

void add_fetch_variants(VariantList& list);
void add_gather_gemm_scatter_variants(VariantList& list);
void add_wgrad_variants(VariantList& list);

}  // namespace lb::cuda
