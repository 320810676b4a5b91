#include "kernels/map/generate.hpp"

#include <algorithm>

#include "core/layer.hpp"
#include "core/random.hpp"
#include "core/rows.hpp"
#include "device/buffer.hpp"
#include "kernels/map/sort.hpp"
#include "support/gpu.hpp"

namespace lb::generate_test {
namespace {

using namespace latticebench::kernels;
using latticebench::kFillerBatch;

// Rows in no order, some repeated, in a box around `centre`.
std::vector<Coord> scattered_rows(int count, Coord centre) {
  Random random(count);
  const auto near = [&](int middle) { return middle + static_cast<int>(random.integer(-60, 60)); };
  std::vector<Coord> rows(count);
  for (Coord& row : rows) {
    row = {centre.batch + static_cast<int>(random.integer(0, 1)), near(centre.x), near(centre.y),
           near(centre.z)};
  }
  return rows;
}

// Under a window of 3 with stride 2 and padding 1, an odd cell reaches two coarse ones along its axis.
std::vector<Coord> covered_cells(const std::vector<Coord>& rows) {
  std::vector<Coord> cells;
  for (const Coord& row : rows) {
    for (int corner = 0; corner < 8; ++corner) {
      cells.push_back(
          {row.batch, (row.x + corner / 4) >> 1, (row.y + corner / 2 % 2) >> 1, (row.z + corner % 2) >> 1});
    }
  }
  std::sort(cells.begin(), cells.end());
  cells.erase(std::unique(cells.begin(), cells.end()), cells.end());
  return cells;
}

struct Generated {
  std::vector<Coord> rows;
  int32_t count = 0;
};

Generated generate(Device& device, const std::vector<Coord>& rows, int capacity) {
  Buffer input(device, rows.size() * sizeof(Coord));
  const Buffer output(device, capacity * sizeof(Coord));
  const Buffer scratch(device, generation_scratch_bytes(capacity));
  input.upload(rows.data());
  const Generation generation{{static_cast<const int4*>(input.data()), static_cast<int>(rows.size())},
                              {{3, 3, 3}, {2, 2, 2}, {1, 1, 1}, {1, 1, 1}}};
  const int32_t* count = generate_rows(generation, static_cast<int4*>(output.data()), capacity,
                                       scratch.data(), static_cast<cudaStream_t>(device.stream()));
  Generated generated{std::vector<Coord>(capacity)};
  output.download(generated.rows.data());
  device.download(&generated.count, count, sizeof generated.count);
  CHECK_FALSE((output.guard_damage() || scratch.guard_damage()));
  return generated;
}

std::ptrdiff_t fillers_in(const std::vector<Coord>& rows) {
  return std::ranges::count(rows, kFillerBatch, &Coord::batch);
}

}  // namespace

TEST_CASE("generated rows ascend, through any number of merges and on both sides of the packed keys' range") {
  const auto device = test::gpu_or_skip();
  if (!device) return;
  constexpr int kEdge = 1 << 18;  // of the fine cells whose coarse ones can be packed
  for (const Coord& centre : {Coord{},
                              {0, kEdge, 0, 0},
                              {0, 0, 0, -kEdge},
                              {511, 0, 0, 0},
                              {7, INT32_MIN + 99, INT32_MAX - 99, 0}}) {
    for (const int count : {1, 100, 400, 2000, 9000, 70'000}) {
      CAPTURE(centre.batch, centre.x, centre.z, count);
      const std::vector<Coord> rows = scattered_rows(count, centre);
      const std::vector<Coord> cells = covered_cells(rows);
      const int spare = count % 300;
      const Generated generated = generate(*device, rows, static_cast<int>(cells.size()) + spare);
      CHECK(generated.count == std::ssize(cells));
      CHECK(std::equal(cells.begin(), cells.end(), generated.rows.begin()));
      CHECK(fillers_in(generated.rows) == spare);
    }
  }
}

TEST_CASE("too small a capacity gives only fillers, and a count above it") {
  const auto device = test::gpu_or_skip();
  if (!device) return;
  const std::vector<Coord> rows = scattered_rows(3000, {});
  for (const int capacity : {1, 700, static_cast<int>(covered_cells(rows).size()) - 1}) {
    const Generated generated = generate(*device, rows, capacity);
    CHECK(generated.count > capacity);
    CHECK(fillers_in(generated.rows) == capacity);
  }
}

}  // namespace lb::generate_test
