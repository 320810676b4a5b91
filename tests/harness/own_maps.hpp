#pragma once

#include "support/desk.hpp"

// What every device must make of the variants in plugins/own_maps.cpp.
namespace lb::test {

class OwnMapsDesk : public Desk {
 public:
  explicit OwnMapsDesk(std::string device) : device_(std::move(device)) {}

  int run_sweep(const std::string& sweep, const std::string& options) {
    write("sweep.json", sweep);
    return type(tool(text("run sweep.json --device {} --plugin '{}' --max-failures 0 -o r.json {}", device_,
                          plugin_path("own_maps_" + device_), options)))
        .status;
  }

  void expect_schedule_timed() {
    REQUIRE(run_conv("forward", "own_table") == 0);
    const Result forward = results().at(0);
    CHECK(forward.schedule_bytes == 27 * 4 * forward.rows_out);
    CHECK(forward.schedule_parts_us.size() == 1);
    CHECK(forward.schedule_us > median_us(forward));

    REQUIRE(run_conv("one_shot", "own_table") == 0);
    CHECK(results().at(0).schedule_us == 0);
    CHECK(median_us(results().at(0)) > 2 * median_us(forward));
  }

  void expect_abused_schedules_wrong() {
    CHECK(run_conv("forward", "scribbling") == 3);
    CHECK(results().at(0).status == Status::wrong);
    CHECK(run_conv("one_shot", "built_once") == 3);
    CHECK(results().at(0).status == Status::wrong);
  }

  void expect_map_and_voxel_variants() {
    const char* const sweep =
        R"({"clouds": {"scan": {"generate": "street", "size": [300, 200], "voxel": 0.9}}, "cases": [
      {"cloud": "scan", "op": "map"}, {"cloud": "scan", "op": "voxelize", "reduce": "sum", "channels": 3},
      {"cloud": "scan", "op": "devoxelize", "interpolation": "nearest", "channels": 3}]})";
    REQUIRE(run_sweep(sweep, "--variants 'own_*' --configs all") == 0);
    std::vector<std::string> passed;
    for (const Result& result : results()) {
      if (result.status == Status::passed) passed.push_back(name_of(result.layer.op) + " " + result.config);
    }
    CHECK(passed == std::vector<std::string>{"map searched", "voxelize default", "devoxelize default"});
  }

 private:
  int run_conv(const char* pass, const std::string& variant) {
    return run_sweep(ball_sweep(text(R"({{"cloud": "ball", "channels": 2, "pass": "{}"}})", pass)),
                     "--variants " + variant);
  }

  std::string device_;
};

}  // namespace lb::test
