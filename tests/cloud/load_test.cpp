#include <cmath>
#include <set>

#include "cloud/cloud_spec.hpp"
#include "cloud/inspection.hpp"
#include "cloud/samples.hpp"
#include "cloud/voxelise.hpp"
#include "core/limits.hpp"
#include "core/random.hpp"

namespace lb::test {
namespace {

using Coords = std::vector<Coord>;
constexpr Point kUnit{1, 1, 1};

Coords voxels_of(const std::string& table, CloudSpec spec) {
  const Scratch scratch;
  spec.files = {scratch.write("a.xyz", table)};
  return load_rows(spec)->coords;
}

std::vector<int64_t> histogram_by_lookup(const std::set<Coord>& rows) {
  std::set<std::array<int64_t, 4>> wide;
  for (const Coord& row : rows) wide.insert({row.batch, row.x, row.y, row.z});
  std::vector<int64_t> histogram(28);
  for (const auto& [batch, x, y, z] : wide) {
    size_t neighbours = 0;
    for (int tap = 0; tap < 27; ++tap)
      neighbours += wide.count({batch, x + tap / 9 - 1, y + tap / 3 % 3 - 1, z + tap % 3 - 1});
    ++histogram[neighbours];
  }
  return histogram;
}

void check_neighbours(const Coords& sorted, int batches) {
  const std::vector<int64_t> histogram = histogram_by_lookup({sorted.begin(), sorted.end()});
  CHECK(summarise_cloud({sorted, batches}).neighbour_histogram == histogram);
  int64_t edges = 0;
  for (int bin = 0; bin < std::ssize(histogram); ++bin) edges += bin * histogram[bin];
  CHECK(level_densities(sorted, 1)[0].edges == edges);
}

}  // namespace

TEST_CASE("a cell is the floor of a division in double") {
  CHECK(voxels_of("-0.1 0 0.1\n-0.2 0 0.2\nnan 0 0\n0 inf 0\n", {.voxel = kUnit}) == Coords{{0, -1, 0, 0}});
  // Multiplying by the reciprocal would give 3.
  CHECK(voxels_of("0.3 0.3 0.3\n", {.voxel = Point{0.1, 0.2, 1}, .origin = {0, 0, 2}}) ==
        Coords{{0, 2, 1, -2}});
  CHECK(voxels_of(".25 .25 .25\n.3 .3 .3\n2048.25 2048.25 2048.25\n", {.voxel = Point{0.5, 0.5, 0.5}}) ==
        Coords{{0, 0, 0, 0}, {0, 4096, 4096, 4096}});
  CHECK(voxels_of("0 0 0\n2 0 0\n-1 0 0\n", {.voxel = kUnit, .range = PointRange{{0, 0, 0}, {2, 2, 2}}}) ==
        Coords{{}});
  CHECK(voxels_of("2147483647.5 -2147483648 0\n", {.voxel = kUnit}) == Coords{{0, INT32_MAX, INT32_MIN, 0}});
  CHECK(contains(message_of([] { voxels_of("2147483648 0 0\n", {.voxel = kUnit}); }), "a.xyz: the cell"));
}

TEST_CASE("sorting and neighbour counts agree with a set, out to the ends of 32 bits") {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed);
    const auto place = [&] {
      const std::array<int64_t, 3> starts{-2, INT32_MIN, INT32_MAX - 3};
      return static_cast<int32_t>(starts[random.integer(0, static_cast<int64_t>(seed % 3))] +
                                  random.integer(0, 3));
    };
    Coords coords(random.integer(0, 400));
    for (Coord& row : coords) row = {static_cast<int32_t>(random.integer(0, 1)), place(), place(), place()};
    const std::set<Coord> distinct(coords.begin(), coords.end());
    sort_distinct(coords);
    CHECK(coords == Coords(distinct.begin(), distinct.end()));
    check_neighbours(coords, 2);
  }
}

TEST_CASE("threaded neighbour counts agree with a set, up to the last batch item") {
  Random random(1);
  const auto cell = [&](int64_t most) { return static_cast<int32_t>(random.integer(-most, most)); };
  Coords coords(90'000);
  for (Coord& row : coords) row = {limits::kBatches - 2 + cell(1), cell(40), cell(20), cell(10)};
  sort_distinct(coords);
  REQUIRE(coords.size() > 70'000);
  check_neighbours(coords, limits::kBatches);
}

TEST_CASE("the threaded sort restores a large shuffled cloud") {
  Coords coords =
      load_rows({.generate = Generator::shell, .resolution = 270, .order = RowOrder::shuffled})->coords;
  sort_distinct(coords);
  CHECK((coords == load_rows({.generate = Generator::shell, .resolution = 270})->coords));
}

TEST_CASE("files become batch items in name order") {
  const Scratch scratch;
  for (const char* name : {"c.xyz", "a.xyz"}) scratch.write(std::string("[1]/scans/") + name, "0 0 0\n");
  for (const char* name : {"d.xyz", "b.xyz", "notes.md"})
    scratch.write(std::string("[1]/scans/") + name, "1 0 0\n");
  const std::filesystem::path base = scratch.path() / "[1]";
  const SharedRows rows = load_rows({.files = expand_cloud_files({"scans"}, base), .voxel = kUnit});
  CHECK(rows->batches == 4);
  CHECK(rows->coords == Coords{{0}, {1, 1}, {2}, {3, 1}});
  CHECK(expand_cloud_files({"*/[bc].*", "scans/a.xyz"}, base) ==
        std::vector{base / "scans/b.xyz", base / "scans/c.xyz", base / "scans/a.xyz"});
  CHECK(contains(message_of([&] { expand_cloud_files({"e.xyz"}, base); }), "e.xyz: no such file"));
  CHECK(contains(message_of([&] { expand_cloud_files({"*.ply"}, base); }), "matches no"));
}

TEST_CASE("literal rows are moved and ordered") {
  CloudSpec spec{.coords = Coords{{0, 0, 2, 0}, {0, 1, 0, 0}, {0, 0, 0, 1}, {0, -1, 3, 3}}, .batches = 3};
  spec.order = RowOrder::morton;
  CHECK(load_rows(spec)->coords == Coords{{0, -1, 3, 3}, {0, 0, 0, 1}, {0, 1, 0, 0}, {0, 0, 2, 0}});
  CHECK(load_rows(spec)->batches == 3);
  spec.order = RowOrder::sorted;
  spec.offset = {INT32_MAX - 1, 0, -5};
  CHECK(load_rows(spec)->coords.back() == Coord{0, INT32_MAX, 0, -5});
  ++spec.offset[0];
  CHECK(contains(message_of([&] { load_rows(spec); }), "out of 32 bits"));
}

TEST_CASE("a cloud's points fall into exactly its rows") {
  for (const Generator generator : {Generator::uniform, Generator::street}) {
    const CloudSpec spec{.generate = generator,
                         .sizes = {300, 0, 50},
                         .voxel = Point{0.1, 0.2, 0.4},
                         .origin = {1, 2, 3},
                         .offset = {-1000, 0, 7},
                         .order = RowOrder::shuffled};
    const SharedPoints points = load_points(spec);
    Coords cells = cells_of({.positions = points->positions, .batch = points->batch},
                            {points->voxel, points->origin}, "");
    Coords rows = load_rows(spec)->coords;
    sort_distinct(cells);
    sort_distinct(rows);
    CHECK(cells == rows);
    CHECK(points->batches == 3);
  }
}

TEST_CASE("a contradictory or oversized cloud is refused before any work") {
  const std::vector<std::pair<CloudSpec, std::string>> refusals{
      {{}, "exactly one"},
      {{.files = {"a.ply"}}, "needs a `voxel`"},
      {{.files = {"a.ply"}, .voxel = Point{1, 0, 1}}, "above 0"},
      {{.files = {"a.ply"}, .voxel = kUnit, .reading = {.columns = 4}}, ".bin files only"},
      {{.generate = Generator::line}, "needs a `size`"},
      {{.generate = Generator::line, .sizes = {200'000'000, 200'000'000}}, "limit"},
      {{.generate = Generator::shell, .resolution = 100'000}, "from 1 to"},
      {{.coords = Coords{{}, {}}}, "repeats"}};
  for (const auto& refusal : refusals) {
    CAPTURE(refusal.second);
    CHECK(contains(message_of([&] { check_cloud_spec(refusal.first); }), refusal.second));
  }
}

TEST_CASE("the view from above has x to the right and y up") {
  CHECK(summarise_cloud({{{0, 0, 0, 0}, {0, 2, 1, 0}, {0, 2, 1, 1}}}).top_view ==
        std::vector<std::string>{"009", "600"});
}

TEST_CASE("inspection counts each level and doubts a voxel size in the wrong units") {
  const Scratch scratch;
  std::string grid = "nan 0 0\n";
  for (int i = 0; i < 256; ++i)
    grid += std::to_string(i / 16 * 50) + " " + std::to_string(i % 16 * 50) + " 0\n";
  const auto inspect = [&](const char* size) {
    return inspect_cloud(scratch.write("a.xyz", grid), parse_voxel_size(size), {});
  };
  const Inspection fitting = inspect("50");
  CHECK((fitting.points == 257 && fitting.finite == 256));
  CHECK(fitting.bounds == PointRange{{0, 0, 0}, {750, 750, 0}});
  CHECK(fitting.levels[0].edges == 46 * 46);
  CHECK(fitting.levels[1].voxels == 64);
  CHECK(fitting.warnings.empty());
  CHECK(
      contains(inspect_cloud(scratch.write("b.xyz", "nan 0 0\n"), {}, {}).warnings.at(0), "no finite point"));
  CHECK(contains(inspect("0.05").warnings.at(0), "too small"));
  CHECK(contains(inspect("5000x5000x1").warnings.at(0), "too large"));
  CHECK(contains(message_of([] { parse_voxel_size("5cm"); }), "\"5cm\""));
}

}  // namespace lb::test
