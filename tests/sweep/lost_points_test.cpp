#include "cloud/samples.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "sweep/case_loader.hpp"

namespace lb::test {
namespace {

std::string voxel_npy(const std::vector<int32_t>& rows) {
  return npy("'<i4'", text("({}, 4)", rows.size() / 4), little(rows));
}

// Empty if every case can be posed.
std::string refusal_of(const Scratch& scratch, const std::string& cloud, const std::string& rest) {
  const Sweep sweep =
      load_sweep(scratch.write("sweep.json", text(R"({{"clouds": {{"c": {}}}, {}}})", cloud, rest)));
  return message_of([&] {
    CaseLoader loader(sweep);
    for (const Case& one : sweep.cases) loader.pose(one);
  });
}

}  // namespace

TEST_CASE("a scan that is left with no point is refused, with the cause") {
  const Scratch scratch;
  scratch.write("good.xyz", "1 1 1\n");
  scratch.write("far.xyz", "50 1 1\n60 2 1\nnan 0 0\n");
  scratch.write("nan.xyz", "nan 1 1\n1 inf 1\n");
  scratch.write("empty.bin", "");
  scratch.write("header.csv", "x,y,z\n");
  scratch.write("items.npy", voxel_npy({0, 1, 1, 1, 2, 70, 1, 1}));
  const auto [file, cause] = GENERATE(table<std::string, std::string>(
      {{"far.xyz", "`range` drops all of its 3 points, which lie between [50, 1, 1] and [60, 2, 1]"},
       {"nan.xyz", "none of its 2 points is finite"},
       {"empty.bin", "it holds no points"},
       {"header.csv", "it holds no points"},
       {"items.npy", "batch item 2: `range` drops all of its 1 voxels"}}));
  const std::string op = GENERATE("conv", "voxelize");
  const std::string others = GENERATE("", R"("good.xyz", )");
  const std::string refusal = refusal_of(
      scratch, text(R"({{"files": [{}"{}"], "voxel": 1, "range": [[0, 0, 0], [9, 9, 9]]}})", others, file),
      text(R"("cases": [{{"cloud": "c", "op": "{}"}}])", op));
  INFO(refusal);
  CHECK(contains(refusal, file + ": " + cause));
}

TEST_CASE("a range is refused exactly if it keeps no point") {
  const Scratch scratch;
  Random random(5);
  for (int round = 0; round < 40; ++round) {
    const int64_t first = random.integer(0, 9), second = random.integer(0, 9), low = random.integer(0, 6);
    scratch.write("a.xyz", text("{} 0 0\n{} 0 0\n", first, second));
    const auto is_kept = [&](int64_t x) { return x >= low && x < low + 4; };
    const std::string cloud =
        text(R"({{"files": "a.xyz", "voxel": 2, "range": [[{}, 0, 0], [{}, 1, 1]]}})", low, low + 4);
    CAPTURE(first, second, low);
    CHECK(refusal_of(scratch, cloud, R"("cases": [{"cloud": "c"}])").empty() ==
          (is_kept(first) || is_kept(second)));
  }
}

TEST_CASE("a cloud or an item that is declared empty stays a valid case") {
  const Scratch scratch;
  scratch.write("gap.npy", voxel_npy({0, 1, 1, 1, 2, 1, 1, 1}));
  const std::string cloud =
      GENERATE(R"({"coords": []})", R"({"generate": "uniform", "size": 0})", R"({"files": "gap.npy"})",
               R"({"generate": "street", "size": [0, 50], "voxel": 1})");
  CHECK(refusal_of(scratch, cloud,
                   R"("cases": [{"cloud": "c", "op": ["conv", "conv_transposed", "voxelize"], "stride": 2}])")
            .empty());
}

TEST_CASE("a layer that leaves none of its rows is refused") {
  const Scratch scratch;
  const std::string cloud = R"({"coords": [[0, 41, 41, 41]]})";
  CHECK(contains(refusal_of(scratch, cloud, R"("cases": [{"cloud": "c", "stride": 2, "extent": 8}])"),
                 "`extent`"));
  for (const char* op : {"conv", "conv_transposed"}) {
    const std::string cases =
        text(R"("cases": [{{"cloud": "c", "op": "{}", "kernel": 1, "stride": 2}}])", op);
    CHECK(contains(refusal_of(scratch, cloud, cases), "steps over"));
  }

  const Sweep network =
      load_sweep(scratch.write("net.json", R"({"clouds": {"c": {"coords": [[0, 41, 41, 41]]}},
      "networks": {"n": {"cloud": "c", "channels": 4, "layers": [{"stride": 2, "extent": 8}, {}]}}})"));
  CHECK(contains(message_of([&] { CaseLoader(network).pose(network.cases.at(1)); }),
                 "the layer k3-s2-e8 leaves none of the 1 rows of c"));
}

TEST_CASE("scans that hold voxels are run as they are") {
  const Scratch scratch;
  const std::string voxels = scratch.write("voxels.npy", voxel_npy({0, 300, 700, 20, 0, 301, 700, 20}));
  for (const char* name : {"second", "minkunet"}) {
    const Sweep sweep = load_sweep(name, {.scans = {voxels}});
    CHECK(CaseLoader(sweep).pose(sweep.cases.at(0)).problem.input->coords ==
          std::vector<Coord>{{0, 300, 700, 20}, {0, 301, 700, 20}});
  }
  const std::string points = scratch.write("points.xyz", "1 1 0\n");
  CHECK(contains(message_of([&] { load_sweep("second", {.scans = {voxels, points}}); }), "share no grid"));
}

}  // namespace lb::test
