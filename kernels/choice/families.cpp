#include "kernels/choice/families.hpp"

#include "kernels/map/hash.hpp"
#include "kernels/map/parts.hpp"
#include "kernels/map/search.hpp"

namespace latticebench::kernels {
namespace {

Families list_families() {
  constexpr const char* kHashed = "one hash probe per row and tap";
  Families list;
  cpu::add_gather_gemm(list);
  cpu::add_reductions(list);
  add_table_family(list, DeviceKind::cpu, "cpu_hash_map", kHashed, cpu::map_builders().hashed_table);
  if constexpr (kHasCuda) {
    add_direct(list);
    add_depthwise(list);
    add_local_pools(list);
    add_global_pool(list);
    add_voxel_families(list);
    add_table_family(list, DeviceKind::cuda, "map_brick",
                     "hashed 4x4x4 bricks of occupancy bits, at most eight probes per row for small windows",
                     {brick_scratch_bytes, build_table_by_bricks});
    add_table_family(list, DeviceKind::cuda, "map_hash", kHashed, {hash_scratch_bytes, build_table_by_hash});
    add_table_family(list, DeviceKind::cuda, "map_sorted",
                     "one binary search of the sorted rows per row and column of taps",
                     {search_scratch_bytes, build_table_by_search});
    add_gather_gemm_scatter(list);
    add_fetch(list);
    add_implicit_wgrad(list);
    add_implicit_gemms(list);
  }
  return list;
}

}  // namespace

const Families& families() {
  static const Families list = list_families();
  return list;
}

}  // namespace latticebench::kernels
