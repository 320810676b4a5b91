// A network's maps, built together for one cloud after another, with no count on the host.
#include <algorithm>
#include <latticebench/map_build.hpp>
#include <utility>

#include "kernels/caller.hpp"
#include "kernels/map/build_order.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

using latticebench::Layouts;
using latticebench::Map;
using latticebench::Maps;

constexpr int kInputRows = 3000;

// Three levels, each with a submanifold table and the table that leads to it. Levels have room to spare.
class Pyramid {
 public:
  Pyramid(Device& device, const Buffer& input, bool names_rows)
      : device_(&device), maps_(allocator(), stream()) {
    const DeviceKind kind = device.info().kind;
    latticebench::Rows rows{static_cast<const latticebench::int4*>(input.data()), kInputRows, kind};
    for (uint64_t level = 1; level <= 3; ++level) {
      latticebench::Rows coarse{nullptr, rows.count * 2 / 3, kind, names_rows ? level : 0};
      coarse.coords = add(layer_of(Op::conv, Pass::forward, Dtype::fp32, 1, 2, 2), {rows, coarse}).coords_out;
      rows = coarse;
      add(layer_of(Op::conv, Pass::forward, Dtype::fp32, 1), {rows, rows});
    }
  }

  latticebench::Stream stream() const { return static_cast<latticebench::Stream>(device_->stream()); }

  std::vector<Map> maps;
  std::vector<latticebench::Array> tables;

 private:
  latticebench::Allocator allocator() const {
    return [device = device_](size_t bytes) {
      const auto buffer = std::make_shared<Buffer>(*device, bytes);
      return std::shared_ptr<void>(buffer, buffer->data());
    };
  }

  Layouts add(const Layer& layer, const latticebench::Sites& sites) {
    Layouts layouts = maps_.layouts(layer, sites, {.coords = true, .table = true});
    maps.push_back(layouts.map);
    tables.emplace_back(layouts.table, sizeof(int32_t) * layer.window.taps() * sites.output.count);
    return layouts;
  }

  Device* device_;
  Maps maps_;
};

Buffer input_rows(Device& device) {
  Buffer input(device, sizeof(Coord) * kInputRows);
  input.upload(scattered_rows(kInputRows)->coords.data());
  return input;
}

}  // namespace

TEST_CASE("one recording of a MapBuild gives each new cloud its own maps, by the time that each is awaited") {
  const auto device = open_library_device();
  if (!device) return;
  Buffer input = input_rows(*device);
  const Pyramid network(*device, input, GENERATE(false, true));
  latticebench::MapBuild build(network.maps, device->info().kind);
  std::vector<Buffer> copies;
  for (const latticebench::Array& table : network.tables) copies.emplace_back(*device, table.bytes);
  const auto step = device->record([&] {
    build.start(network.stream());
    for (size_t index = 0; index < copies.size(); ++index) {
      build.await(index, network.stream());
      device->copy(copies[index].data(), network.tables[index].data, copies[index].bytes());
    }
  });
  for (uint64_t seed = 2; seed < 6; ++seed) {
    input.upload(scattered_rows(kInputRows, seed)->coords.data());
    step();
    const Pyramid fresh(*device, input, false);
    for (size_t index = 0; index < copies.size(); ++index) {
      const size_t bytes = copies[index].bytes();
      CHECK((bytes_at(*device, {copies[index].data(), bytes}) ==
             bytes_at(*device, {fresh.tables[index].data, bytes})));
    }
  }
  CHECK_THROWS_AS(build.await(copies.size(), network.stream()), std::invalid_argument);
}

TEST_CASE("in any number of lanes, a level's maps follow its rows, and every part is awaited") {
  const auto device = open_library_device();
  if (!device) return;
  const Buffer input = input_rows(*device);
  const Pyramid network(*device, input, GENERATE(false, true));
  const int lanes = GENERATE(1, 2, 3, 8);
  const latticebench::kernels::BuildOrder order(network.maps, lanes);
  CHECK(order.lanes <= lanes);
  CHECK(order.lanes >= std::min(lanes, 3));

  std::vector<uint32_t> ended, lane_ends(order.lanes);  // as bits, the jobs that have ended by then
  int newest_rows = -1, rows_before = -1;
  for (const auto& job : order.jobs) {
    uint32_t before = lane_ends[job.lane];
    for (const int awaited : job.awaited) before |= ended.at(awaited);
    const int index = static_cast<int>(ended.size());
    const bool finds_rows = std::string_view(job.part->name) == "output rows";
    // An index of rows may be of the level before.
    const int needed = std::string_view(job.part->name) == "bricks" ? rows_before : newest_rows;
    if (needed >= 0) CHECK((before >> needed & 1) == 1);
    if (finds_rows) rows_before = std::exchange(newest_rows, index);
    ended.push_back(lane_ends[job.lane] = before | 1U << index);
  }
  uint32_t awaited = 0;
  for (const std::vector<int>& jobs : order.awaited_by_map) {
    for (const int job : jobs) awaited |= ended.at(job);
  }
  CHECK(awaited == (1U << order.jobs.size()) - 1);
}

TEST_CASE("levels that are found together are those found one by one, up to the first that has no room") {
  const auto device = open_library_device();
  if (!device) return;
  const Buffer input = input_rows(*device);
  const auto stream = static_cast<latticebench::Stream>(device->stream());
  const int second_room = GENERATE(true, false) ? kInputRows : 10;
  std::vector<Buffer> outputs;
  std::vector<latticebench::Level> levels;
  for (const int capacity : {kInputRows, second_room, kInputRows}) {
    void* output = outputs.emplace_back(*device, sizeof(Coord) * capacity).data();
    levels.push_back({layer_of(Op::conv, Pass::forward, Dtype::fp32, 1, 3, 2),
                      static_cast<latticebench::int4*>(output), capacity});
  }
  const Buffer scratch(*device, levels_scratch_bytes(levels)), alone(*device, sizeof(Coord) * kInputRows);
  latticebench::Rows rows{static_cast<const latticebench::int4*>(input.data()), kInputRows,
                          device->info().kind};
  enqueue_levels(levels, rows, scratch.data(), stream);
  const std::vector<int> counts = read_levels(levels, rows.device, scratch.data(), stream);
  REQUIRE(counts.size() == (second_room == kInputRows ? 3 : 2));
  CHECK((counts[1] > second_room) == (second_room != kInputRows));
  for (size_t index = 0; index < counts.size() && counts[index] <= levels[index].capacity; ++index) {
    const int count =
        find_output_rows(levels[index].layer, rows, static_cast<latticebench::int4*>(alone.data()),
                         kInputRows, scratch.data(), stream);
    REQUIRE(counts[index] == count);
    CHECK((bytes_at(*device, {levels[index].output, sizeof(Coord) * count}) ==
           bytes_at(*device, {alone.data(), sizeof(Coord) * count})));
    rows = {levels[index].output, count, rows.device};
  }
}

TEST_CASE("a map that was built in lent memory is refused by a MapBuild") {
  const auto device = open_library_device();
  if (!device) return;
  const Layer layer = layer_of(Op::conv, Pass::forward, Dtype::fp32, 4, 2, 2);
  Caller caller(*device, reference::Poser().pose(layer, {scattered_rows(100)}));
  const auto allocate = [&](size_t bytes) {
    return std::shared_ptr<void>(caller.allocate(bytes).data, [](void*) {});
  };
  Maps maps(allocate, caller.stream(), allocate);
  const std::vector<Map> built{
      maps.layouts(layer, {caller.sites().input, {nullptr, 100, device->info().kind}}, {.coords = true}).map};
  CHECK_THROWS_AS(latticebench::MapBuild(built, device->info().kind), std::invalid_argument);
}

}  // namespace lb::test
