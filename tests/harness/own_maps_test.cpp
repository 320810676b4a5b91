#include "harness/own_maps.hpp"

using namespace lb;
using namespace lb::test;

TEST_CASE("a plug-in's schedule is timed apart from a launch, and within a one_shot pass") {
  OwnMapsDesk("cpu").expect_schedule_timed();
}

TEST_CASE("a schedule may not be written by a launch, nor kept from one build to the next") {
  OwnMapsDesk("cpu").expect_abused_schedules_wrong();
}

TEST_CASE("a network pays once for a schedule that its layers name alike") {
  OwnMapsDesk desk("cpu");
  const char* const sweep =
      R"({"clouds": {"ball": {"generate": "shell", "resolution": 8}}, "networks": {"n": {
    "cloud": "ball", "channels": 2, "layers": [{"channels": 3}, {"channels": 4}, {"kernel": 5}]}}})";
  REQUIRE(desk.run_sweep(sweep, "--variants own_table") == 0);
  const auto schedule_of = [&](size_t layer) {
    return desk.results().at(layer).shared_products_us.begin()->first;
  };
  CHECK(schedule_of(0) == schedule_of(1));
  CHECK(schedule_of(0) != schedule_of(2));
  CHECK(read_result_file(desk.path() / "r.json").networks.at(0).map_us.size() == 2);
}

TEST_CASE("a plug-in adds map and voxel variants, and a map variant is handed no map") {
  OwnMapsDesk("cpu").expect_map_and_voxel_variants();
}

TEST_CASE("a library on version 1 of plugin.h loads with all its variants") {
  Desk desk;
  desk.succeeds(text("run sweep.json --device cpu --plugin '{}' -o r.json", plugin_path("released")));
  for (const char* name : {"first", "second"}) CHECK(desk.by_variant().at(name).status == Status::passed);
}
