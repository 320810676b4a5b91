#include "harness/own_maps.hpp"

#include "support/gpu.hpp"

namespace lb::test {

TEST_CASE("a plug-in's schedules, maps and voxels are checked and timed on a GPU") {
  if (!gpu_or_skip()) return;
  OwnMapsDesk desk("cuda");
  desk.expect_schedule_timed();
  desk.expect_abused_schedules_wrong();
  desk.expect_map_and_voxel_variants();
}

}  // namespace lb::test
