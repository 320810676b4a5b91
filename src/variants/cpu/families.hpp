#pragma once

#include "variants/variant.hpp"

namespace lb::cpu {

inline std::vector<Dtype> every_dtype() {
  return {Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16, Dtype::fp8};
}

void add_gather_gemm(VariantList& list);
void add_reductions(VariantList& list);
void add_hash_map(VariantList& list);

}  // namespace lb::cpu
