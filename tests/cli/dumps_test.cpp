// Coordinates as a model leaves them, in `run` and in `apply`.
#include "core/npy.hpp"
#include "support/desk.hpp"

namespace lb::test {
namespace {

// Two items, each a plane of 20 by 30 cells in z, y, x: 2 * 58 * 88 edges.
void save_planes(const Desk& desk, const std::string& name, Element element, int stride = 1,
                 bool batch_last = false) {
  std::vector<double> values;
  for (int row = 0; row < 1200; ++row) {
    const int item = row / 600, y = row / 30 % 20 * stride, x = row % 30 * stride;
    std::array<int, 4> cell{item, stride, y, x};
    if (batch_last) cell = {x, y, stride, item};
    values.insert(values.end(), cell.begin(), cell.end());
  }
  desk.write(name, npy_bytes(Tensor::from_values(element, {1200, 4}, values)));
}

constexpr int kEdges = 2 * 58 * 88;

std::string sweep_of(const std::string& cloud, const std::string& layer = "") {
  return text(
      R"({{"version": 1, "clouds": {{"c": {}}}, "cases": [{{"cloud": "c", "op": "conv", "channels": 2{}}}]}})",
      cloud, layer);
}

}  // namespace

TEST_CASE("--scans takes dumped coordinates as they are, however they were saved") {
  Desk desk;
  desk.write("sweep.json",
             sweep_of(R"({"generate": "street", "voxel": 0.05, "range": [[0, 0, 0], [1, 1, 1]]})"));
  save_planes(desk, "integers.npy", Element::i32);
  save_planes(desk, "reals.npy", Element::f32);
  save_planes(desk, "coarse.npy", Element::i32, 4);
  std::string lines;
  const std::vector<double> values = read_npy(desk.path() / "integers.npy").values;
  for (size_t i = 0; i < values.size(); ++i) lines += text("{:.18e}{}", values[i], i % 4 == 3 ? '\n' : ' ');
  desk.write("rows.txt", lines);
  for (const auto& [name, element] : {std::pair{"f32.bin", Element::f32}, {"f64.bin", Element::f64}}) {
    const Tensor rows = Tensor::from_values(element, {1200, 4}, values);
    const std::string array = npy_bytes(rows);
    desk.write(name, array.substr(array.find('\n') + 1));
  }
  for (const char* scans :
       {"integers.npy", "reals.npy --scans-as fields=batch,z,y,x", "rows.txt --scans-as fields=batch,z,y,x",
        "f32.bin --scans-as fields=batch,z,y,x", "f64.bin --scans-as fields=batch,z,y,x",
        "coarse.npy --scans-as tensor_stride=4"}) {
    const Ended ended = desk.run(text("--variants right --check-only -o r.json --scans {}", scans));
    INFO(scans << ended.err);
    REQUIRE(ended.status == 0);
    CHECK(desk.results().at(0).edges == kEdges);
    CHECK_FALSE(contains(ended.err, "warning"));
  }
  CHECK(contains(desk.run("--dry-run --scans coarse.npy").err, "multiples of the stride 4"));
  CHECK(contains(desk.run("--variants nan --check-only --scans coarse.npy --scans-as tensor_stride=4").err,
                 "--scans-as 'tensor_stride=4'"));
  check_refused(desk.run("--scans-as columns=6"), "needs --scans");
  check_refused(desk.run("--scans integers.npy --scans-as columns=6"), ".bin files only");
}

TEST_CASE("rows outside an extent are told, with the likely cause") {
  Desk desk;
  save_planes(desk, "case/coords.npy", Element::i32);
  desk.write("case/features.npy",
             npy_bytes(Tensor::from_values(Element::f32, {1200}, std::vector<double>(1200, 1))));
  const auto [extent, fields, warning] = GENERATE(table<std::string, std::string, std::string>(
      {{"30x20x2", "batch,x,y,z",
        "1120 of 1200 input rows lie outside the `extent` 30x20x2, which clips their outputs. They all fit "
        "2x20x30"},
       {"2x20x30", "batch,x,y,z", ""},
       {"30x20x2", "batch,z,y,x", ""},
       {"2x20x29", "batch,x,y,z", "40 of 1200"}}));
  const std::string window = text(R"(, "stride": 2, "extent": "{}")", extent);
  desk.write("sweep.json", sweep_of(text(R"({{"files": "case", "fields": "{}"}})", fields), window));
  desk.write("case/layer.json",
             text(R"({{"op": "max_pool", "kernel": 3, "fields": "{}"{}}})", fields, window));
  for (const Ended& ended : {desk.run("--variants right --check-only"), desk.run("--dry-run"),
                             desk.type(Desk::tool("apply case --out out"))}) {
    INFO(ended.err);
    CHECK(ended.status == 0);
    CHECK(contains(ended.err, "warning") == !warning.empty());
    CHECK(contains(ended.err, warning));
  }
}

TEST_CASE("apply finds a batch index that comes last, and tells of a stride") {
  Desk desk;
  desk.write("case/layer.json", R"({"op": "map", "kernel": 3})");
  save_planes(desk, "case/coords.npy", Element::i32, 1, true);
  const Ended last = desk.type(Desk::tool("apply case --out out"));
  CHECK(contains(last.out, text("{} edges", kEdges)));
  CHECK(contains(last.err, "x,y,z,batch"));
  save_planes(desk, "case/coords.npy", Element::i32, 2);
  CHECK(contains(desk.type(Desk::tool("apply case --out out")).err, "multiples of the stride 2"));
}

TEST_CASE("a case folder whose batch index could be either column opens as its format says") {
  Desk desk;
  desk.write("case/layer.json", R"({"op": "map", "kernel": 3})");
  // Eight items of 16x16x1, or one of 8x16x16.
  std::vector<double> values;
  for (int row = 0; row < 2048; ++row) {
    const std::array cell{row / 256, row / 16 % 16, row % 16, 0};
    values.insert(values.end(), cell.begin(), cell.end());
  }
  desk.write("case/coords.npy", npy_bytes(Tensor::from_values(Element::i32, {2048, 4}, values)));
  const Ended first = desk.type(Desk::tool("apply case --out out"));
  CHECK(first.status == 0);
  CHECK(contains(first.out, text("{} edges", 8 * 46 * 46)));
  CHECK(contains(first.err, "may be the one that comes last; set `fields`"));

  desk.write("case/layer.json", R"({"op": "map", "kernel": 3, "fields": "x,y,z,batch"})");
  const Ended last = desk.type(Desk::tool("apply case --out out"));
  CHECK(contains(last.out, text("{} edges", 22 * 46 * 46)));
  CHECK_FALSE(contains(last.err, "warning"));
}

}  // namespace lb::test
