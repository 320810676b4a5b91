#pragma once

#include "kernels/pool/groups.hpp"
#include "kernels/pool/pool.hpp"

// Pools with one output row per group; an empty group gives 0. All are deterministic.
namespace latticebench::kernels {

// The sum or mean of many groups, most of them short, such as voxels. `edge_weights`, shaped like the table,
// may be null.
size_t short_groups_workspace(const Pool& pool, const Groups& groups);
void pool_short_groups(const Pool& pool, const Groups& groups, const float* edge_weights, const void* values,
                       void* result, void* workspace, cudaStream_t stream);

// For a few long groups of a one-tap table, such as batch items: several blocks share each.
size_t global_pool_workspace(const Pool& pool, const Groups& groups);
void global_pool(const Pool& pool, const Groups& groups, const void* features, void* output, void* workspace,
                 cudaStream_t stream);
void global_pool_backward(const Pool& pool, const Groups& groups, const PoolGradient& gradient,
                          void* workspace, cudaStream_t stream);

}  // namespace latticebench::kernels
