#include "cloud/generators.hpp"
#include "cloud/cloud_writer.hpp"
#include "cloud/density.hpp"
#include "cloud/samples.hpp"

namespace lb::test {
namespace {

LevelDensity density_of(const CloudSpec& spec) { return level_densities(load_rows(spec)->coords, 1)[0]; }

std::vector<Coord> shell_by_definition(int side) {
  const auto square = [&](int cell) { return (2 * cell - side + 1) * (2 * cell - side + 1); };
  std::vector<Coord> cells;
  for (int i = 0; i < side * side * side; ++i) {
    const Coord cell{0, i / side / side, i / side % side, i % side};
    const int q = square(cell.x) + square(cell.y) + square(cell.z);
    const int inner = std::max(2 * side - 5, 0);
    if (inner * inner <= 4 * q && q <= side * side) cells.push_back(cell);
  }
  return cells;
}

}  // namespace

TEST_CASE("a shell holds the cells of its definition") {
  for (int side = 1; side <= 33; ++side) CHECK(shell_voxels(side) == shell_by_definition(side));
  const LevelDensity density = density_of({.generate = Generator::shell, .resolution = 64});
  CHECK((density.voxels == 15192 && density.edges == 191208));
}

TEST_CASE("generators give exactly the size asked for, and follow their seed") {
  for (const Generator generator :
       {Generator::isolated, Generator::line, Generator::plane, Generator::blocks, Generator::uniform}) {
    const auto rows = [&](int64_t size, uint64_t seed) {
      return load_rows({.generate = generator, .sizes = {size}, .seed = seed})->coords;
    };
    for (const int64_t size : {0, 1, 2, 127, 4097, 9000}) CHECK(std::ssize(rows(size, size)) == size);
    CHECK(rows(50, 1) == rows(50, 1));
    CHECK(rows(50, 1) != rows(50, 2));
  }
  for (const int64_t size : {0, 1, 63, 5000}) CHECK(std::ssize(street_scan(size, 1)) == size);
}

TEST_CASE("each pattern has its own neighbourhood") {
  CHECK(density_of({.generate = Generator::isolated, .sizes = {1000}}).edges == 1000);
  CHECK(density_of({.generate = Generator::line, .sizes = {100}}).edges == 298);
  CHECK(density_of({.generate = Generator::plane, .sizes = {100}}).edges == 28 * 28);
  CHECK(density_of({.generate = Generator::blocks, .sizes = {8192}}).edges == 2 * 46 * 46 * 46);
}

TEST_CASE("a street scan is as dense as a real one") {
  const auto neighbours = [](double size) {
    return density_of({.generate = Generator::street, .voxel = Point{size, size, size}}).neighbours();
  };
  CHECK(street_scan(std::nullopt, 0).size() == Approx(120'000).epsilon(0.05));
  CHECK(neighbours(0.05) == Approx(4).margin(0.4));
  CHECK(neighbours(0.2) == Approx(7).margin(0.5));
}

TEST_CASE("a written cloud reads back as the same voxels in every format") {
  const Scratch scratch;
  const Point voxel{0.1, 0.1, 0.1};
  const CloudSpec street{.generate = Generator::street, .sizes = {500}, .voxel = voxel};
  const CloudSpec noise{.generate = Generator::uniform, .sizes = {200}, .voxel = voxel};
  for (const char* name :
       {"a.ply", "a.pcd", "a.bin", "a.pcd.bin", "a.npy", "a.xyz", "a.txt", "a.pts", "a.csv"}) {
    CAPTURE(name);
    const CloudSpec file{.files = {scratch.path() / name}, .voxel = voxel};
    write_generated_cloud({.generate = Generator::street, .sizes = {500}}, file.files[0]);
    CHECK(load_rows(file)->coords == load_rows(street)->coords);
    write_generated_cloud(noise, file.files[0]);
    CHECK(load_rows(file)->coords == load_rows(noise)->coords);
  }
  write_generated_cloud({.generate = Generator::uniform, .sizes = {200}}, scratch.path() / "rows.npy");
  CHECK(load_rows({.files = {scratch.path() / "rows.npy"}})->coords == load_rows(noise)->coords);
}

}  // namespace lb::test
