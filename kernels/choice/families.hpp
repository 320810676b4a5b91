#pragma once

#include "kernels/plan/family.hpp"

namespace latticebench::kernels {

// Every family of this build, in the order that results list them and that the rule asks them.
const Families& families();

namespace cpu {
void add_gather_gemm(Families& families);
void add_reductions(Families& families);
}  // namespace cpu

void add_direct(Families& families);
void add_depthwise(Families& families);
void add_local_pools(Families& families);
void add_global_pool(Families& families);
void add_voxel_families(Families& families);
void add_gather_gemm_scatter(Families& families);
void add_fetch(Families& families);
void add_implicit_wgrad(Families& families);
void add_implicit_gemms(Families& families);

}  // namespace latticebench::kernels
