#include "support/desk.hpp"

using namespace lb;
using namespace lb::test;

namespace {

Ended run_own_maps(Desk& desk, const std::string& sweep, const std::string& options) {
  desk.write("sweep.json", sweep);
  return desk.type(Desk::tool(text("run sweep.json --device cpu --plugin '{}' --max-failures 0 -o r.json {}",
                                   plugin_path("own_maps"), options)));
}

std::string conv_pass(const char* pass) {
  return ball_sweep(text(R"({{"cloud": "ball", "channels": 2, "pass": "{}"}})", pass));
}

}  // namespace

TEST_CASE("a plug-in's schedule is timed apart from a launch, and within a one_shot pass") {
  Desk desk;
  REQUIRE(run_own_maps(desk, conv_pass("forward"), "--variants own_table").status == 0);
  const Result forward = desk.results().at(0);
  CHECK(forward.schedule_bytes == 27 * 4 * forward.rows_out);
  CHECK(forward.schedule_parts_us.size() == 1);
  CHECK(forward.schedule_us > median_us(forward));

  REQUIRE(run_own_maps(desk, conv_pass("one_shot"), "--variants own_table").status == 0);
  CHECK(desk.results().at(0).schedule_us == 0);
  CHECK(median_us(desk.results().at(0)) > 2 * median_us(forward));
}

TEST_CASE("a schedule may not be written by a launch, nor kept from one build to the next") {
  Desk desk;
  CHECK(run_own_maps(desk, conv_pass("forward"), "--variants scribbling").status == 3);
  CHECK(desk.results().at(0).status == Status::wrong);
  CHECK(run_own_maps(desk, conv_pass("one_shot"), "--variants built_once").status == 3);
  CHECK(desk.results().at(0).status == Status::wrong);
}

TEST_CASE("a network pays once for a schedule that its layers name alike") {
  Desk desk;
  const char* const sweep =
      R"({"clouds": {"ball": {"generate": "shell", "resolution": 8}}, "networks": {"n": {
    "cloud": "ball", "channels": 2, "layers": [{"channels": 3}, {"channels": 4}, {"kernel": 5}]}}})";
  REQUIRE(run_own_maps(desk, sweep, "--variants own_table").status == 0);
  const auto schedule_of = [&](size_t layer) {
    return desk.results().at(layer).shared_products_us.begin()->first;
  };
  CHECK(schedule_of(0) == schedule_of(1));
  CHECK(schedule_of(0) != schedule_of(2));
  CHECK(read_result_file(desk.path() / "r.json").networks.at(0).map_us.size() == 2);
}

TEST_CASE("a plug-in adds map and voxel variants, and a map variant is handed no map") {
  Desk desk;
  const char* const sweep =
      R"({"clouds": {"scan": {"generate": "street", "size": [300, 200], "voxel": 0.9}}, "cases": [
    {"cloud": "scan", "op": "map"}, {"cloud": "scan", "op": "voxelize", "reduce": "sum", "channels": 3},
    {"cloud": "scan", "op": "devoxelize", "interpolation": "nearest", "channels": 3}]})";
  REQUIRE(run_own_maps(desk, sweep, "--variants 'own_*' --configs all").status == 0);
  std::vector<std::string> passed;
  for (const Result& result : desk.results()) {
    if (result.status == Status::passed) passed.push_back(name_of(result.layer.op) + " " + result.config);
  }
  CHECK(passed == std::vector<std::string>{"map searched", "voxelize default", "devoxelize default"});
}

TEST_CASE("a library on version 1 of plugin.h loads with all its variants") {
  Desk desk;
  desk.succeeds(text("run sweep.json --device cpu --plugin '{}' -o r.json", plugin_path("released")));
  for (const char* name : {"planted", "steady"}) CHECK(desk.by_variant().at(name).status == Status::passed);
}
