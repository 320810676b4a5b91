#include <map>
#include <set>

#include "support/scratch.hpp"
#include "sweep/case_id.hpp"
#include "sweep/case_loader.hpp"
#include "sweep/sweeps.hpp"

using namespace lb;
using namespace lb::test;
using Names = std::vector<std::string>;

namespace {

std::string with_layers(const std::string& layers) {
  return with_clouds(
      R"("networks": {"n": {"cloud": "c", "channels": 4, "step": ["inference", "training"], "layers": [)" +
      layers + "]}}");
}

constexpr const char* kUNet = R"({"name": "stem", "channels": 8, "repeat": 3},
  {"name": "down", "kernel": 2, "stride": 2, "channels": 16},
  {"name": "up", "op": "conv_transposed", "channels": 6},
  {"name": "join", "from": ["up", "stem"], "channels": "14->5"})";

// The number of a shipped network's inference launches for each kind of kernel map.
std::map<std::string, int> census(const std::string& name) {
  const Sweep sweep = load_sweep(name);
  std::map<std::string, int> counts;
  for (const NetworkLaunch& launch : sweep.networks.at(0).launches) {
    const Layer& layer = case_named(sweep, launch.case_id).layer;
    ++counts[name_of(layer.op) + " " + axes_text(layer.window.kernel) + " " + name_of(layer.support)];
  }
  return counts;
}

}  // namespace

TEST_CASE("identical layers share a case, and training runs backwards") {
  const Sweep sweep = parsed(with_layers(kUNet));
  REQUIRE(sweep.networks.size() == 2);
  Names launched;
  for (const NetworkLaunch& launch : sweep.networks[1].launches) {
    const Case& one = case_named(sweep, launch.case_id);
    launched.push_back(one.layer_name + " " + name_of(one.layer.pass));
  }
  CHECK(launched == Names{"stem.1 forward", "stem.2 forward", "stem.2 forward", "down forward", "up forward",
                          "join forward", "join dgrad", "join wgrad", "up dgrad", "up wgrad", "down dgrad",
                          "down wgrad", "stem.2 dgrad", "stem.2 wgrad", "stem.2 dgrad", "stem.2 wgrad",
                          "stem.1 wgrad"});
  CHECK(sweep.networks[0].launches.size() == 6);
}

TEST_CASE("coordinates flow through a network") {
  const Sweep sweep = parsed(with_layers(kUNet));
  CaseLoader loader(sweep);
  const auto pose = [&](const std::string& name) {
    return loader.pose(case_named(sweep, "n/c/" + name + "/fp32/forward")).problem;
  };
  const Problem stem = pose("stem.1"), down = pose("down"), up = pose("up");
  std::set<Coord> halved;
  for (const Coord& row : stem.input->coords) halved.insert({row.batch, row.x >> 1, row.y >> 1, row.z >> 1});
  CHECK(down.output->coords == std::vector(halved.begin(), halved.end()));
  CHECK(down.input == stem.output);
  CHECK(up.input == down.output);
  CHECK(up.output == stem.input);
  CHECK(up.layer.window == down.layer.window);
  CHECK(pose("join").input == stem.input);

  loader.forget();
  CHECK(pose("up").input->id == up.input->id);
  CHECK(pose("up").output->id == up.output->id);
  CHECK(up.input->id != up.output->id);
}

TEST_CASE("a network that cannot be wired is refused") {
  check_refused(with_layers(R"({"channels": "8->8"})"),
                "layers[0].channels: 4 channels flow into this layer");
  check_refused(with_layers(R"({"op": "conv_transposed"})"),
                "needs the output rows of a cover or floor layer");
  check_refused(with_layers(R"({"stride": 2}, {"op": "conv_transposed", "kernel": 2})"),
                "the layer that it undoes");
  check_refused(with_layers(R"({"name": "stem"}, {"from": "stim"})"), R"(did you mean "stem"?)");
  check_refused(with_layers(R"({"name": "a"}, {"name": "a"})"), "is taken");
  check_refused(with_layers(R"({"name": "a", "stride": 2}, {"from": ["a", "input"]})"), "other rows");
  check_refused(with_layers(R"({"kernel": [3, 5]})"), "takes no list");
  check_refused(with_layers(R"({"weights": "int8"})"), "no training step");
  check_refused(with_layers(R"({"repeat": 4096}, {})"), "limit of 4096 layers");
  check_refused(with_layers(R"({"stride": 2, "repeat": 40})"), "limit of 32 levels");
}

TEST_CASE("a layer with a scale and shift, or a residual, is in a training step only if it is frozen") {
  check_refused(with_layers(R"({"scale_shift": true})"),
                "no training step: scale_shift and residual are forward only");
  const Sweep sweep =
      parsed(with_layers(R"({"name": "a", "residual": true, "gradients": []}, {"name": "b"})"));
  CHECK(ids_of(sweep) ==
        Names{"n/c/a/fp32/forward", "n/c/b/fp32/forward", "n/c/b/fp32/dgrad", "n/c/b/fp32/wgrad"});
  CHECK(case_named(sweep, "n/c/a/fp32/forward").layer.residual);
}

TEST_CASE("the shipped networks have their models' layers") {
  using Census = std::map<std::string, int>;
  CHECK(census("minkunet") == Census{{"conv 3 submanifold", 34},
                                     {"conv 2 cover", 4},
                                     {"conv_transposed 2 inverse", 4},
                                     {"conv 1 submanifold", 7}});
  CHECK(census("second") == Census{{"conv 3 submanifold", 8}, {"conv 3 cover", 3}, {"conv 1x1x3 cover", 1}});
  CHECK(census("centerpoint") ==
        Census{{"conv 3 submanifold", 17}, {"conv 3 cover", 3}, {"conv 1x1x3 cover", 1}});
  CHECK(census("ptv3") == Census{{"conv 5 submanifold", 1},
                                 {"conv 3 submanifold", 22},
                                 {"conv 1 submanifold", 8},
                                 {"max_pool 2 floor", 4},
                                 {"pool_transposed 2 inverse", 4}});
}

TEST_CASE("the user's scans take the street's place, on its grid") {
  const Scratch scratch;
  const std::string scan = scratch.write("mine.xyz", "1.01 0.01 0.01\n1.02 0.02 0.02\n-5 0 0\n");
  const Sweep sweep = load_sweep("second", {.scans = {scan}});
  CHECK(CaseLoader(sweep).pose(sweep.cases.at(0)).problem.input->coords ==
        std::vector<Coord>{{0, 20, 800, 30}});
  CHECK(contains(message_of([&] { load_sweep("pools", {.scans = {scan}}); }), "no generated street scan"));
}

TEST_CASE(
    "a network takes further rows for each of its clouds, and a layer its own width, dtype and gradients") {
  const auto network = [](const std::string& clouds) {
    return with_clouds(R"("networks": {"n": {"cloud": ["c", "d"], "channels": 4, "step": "training",
      "inputs": {"kept": {"cloud": )" +
                       clouds + R"(, "channels": 6}}, "layers": [
      {"name": "a", "gradients": ["dgrad"]}, {"name": "b", "from": "kept", "gradients": []},
      {"name": "c", "channels_in": 9, "channels": 9}, {"name": "d", "dtype": "fp16"},
      {"name": "e", "from": "a", "target": "kept"}]}})");
  };
  const Sweep sweep = parsed(network(R"(["d", "c"])"));
  Names launches;
  for (const NetworkLaunch& launch : sweep.networks.at(0).launches)
    launches.push_back(launch.case_id.substr(4));
  CHECK(launches == Names{"a/fp32/forward", "b/fp32/forward", "c/fp32/forward", "d/fp16/forward",
                          "e/fp32/forward", "e/fp32/dgrad", "e/fp32/wgrad", "d/fp16/dgrad", "d/fp16/wgrad",
                          "c/fp32/dgrad", "c/fp32/wgrad", "a/fp32/dgrad"});
  CHECK(case_named(sweep, "n/c/b/fp32/forward").input.cloud == "d");
  CHECK(case_named(sweep, "n/d/b/fp32/forward").input.cloud == "c");
  CHECK(case_named(sweep, "n/c/b/fp32/forward").layer.channels_in == 6);
  CHECK(case_named(sweep, "n/c/c/fp32/forward").layer.channels_in == 9);
  CHECK(case_named(sweep, "n/c/e/fp32/forward").target == Level{"d"});
  check_refused(network(R"("c")"), "as many clouds as the network has, which is 2");
  check_refused(with_layers(R"({}, {"op": "max_pool", "gradients": ["wgrad"]})"), "no wgrad");
}
