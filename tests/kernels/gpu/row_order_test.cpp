#include <algorithm>
#include <bit>
#include <deque>
#include <numeric>
#include <span>

#include "core/layer.hpp"
#include "core/random.hpp"
#include "device/buffer.hpp"
#include "kernels/map/order/binned.hpp"
#include "support/gpu.hpp"

namespace lb::row_order_test {
namespace {

using namespace latticebench::kernels;
using latticebench::Arena;
using latticebench::ceil_div;
using latticebench::round_up;

constexpr int kSide = 64;

// Rows fill a column of kSide x kSide cells, ever more densely along it, so that taps differ in frequency
// from one block to the next.
struct Cloud {
  std::vector<int4> rows;
  std::vector<bool> occupied;

  explicit Cloud(int count) {
    Random random(count);
    for (int cell = 0; std::ssize(rows) < count; ++cell) {
      const int x = cell / kSide / kSide;
      occupied.push_back(random.real() < 0.05 + 0.06 * (x % 8) * (cell % kSide / 16 % 2));
      if (occupied.back()) rows.push_back({0, x, cell / kSide % kSide, cell % kSide});
    }
  }

  bool has(int x, int y, int z) const {
    const int cell = (x * kSide + y) * kSide + z;
    return std::min({x, y, z}) >= 0 && std::max(y, z) < kSide && cell < std::ssize(occupied) &&
           occupied[cell];
  }

  // [splits, rows] for a 3x3x3 window.
  std::vector<uint32_t> masks(int splits) const {
    const int taps = ceil_div(27, splits);
    std::vector<uint32_t> found(splits * rows.size());
    for (size_t row = 0; row < rows.size(); ++row) {
      const int4 cell = rows[row];
      for (int tap = 0; tap < 27; ++tap) {
        if (!has(cell.y + tap / 9 - 1, cell.z + tap / 3 % 3 - 1, cell.w + tap % 3 - 1)) continue;
        found[tap / taps * rows.size() + row] |= 1U << tap % taps;
      }
    }
    return found;
  }
};

// The Gray ranks under these masks' own tap frequencies, cut to their leading bits.
std::vector<uint32_t> ranks_of(std::span<const uint32_t> masks, int leading_bits) {
  std::array<int, 32> frequencies{};
  std::array<int, 32> rarest_last{};
  for (const uint32_t mask : masks) {
    for (uint32_t rest = mask; rest != 0; rest &= rest - 1) ++frequencies[std::countr_zero(rest)];
  }
  std::iota(rarest_last.begin(), rarest_last.end(), 0);
  std::ranges::stable_sort(rarest_last, std::greater(), [&](int bit) { return frequencies[bit]; });
  std::vector<uint32_t> ranks;
  for (const uint32_t mask : masks) {
    uint32_t rank = 0;
    for (int place = 31; place >= 0; --place) rank = rank * 2 + ((rank ^ mask >> rarest_last[place]) & 1);
    const int cut = std::max(static_cast<int>(std::bit_width(rank)) - leading_bits, 0);
    ranks.push_back(rank >> cut << cut);
  }
  return ranks;
}

// Frequencies are counted over each `counted` rows, and rows are sorted within chunks.
std::vector<int32_t> sorted_on_host(std::span<const uint32_t> masks, int count, int counted, int chunk_rows,
                                    int leading_bits) {
  std::vector<int32_t> order;
  for (; !masks.empty(); masks = masks.subspan(count)) {
    std::vector<uint32_t> ranks;
    for (int first = 0; first < count; first += counted) {
      std::ranges::copy(ranks_of(masks.subspan(first, std::min(counted, count - first)), leading_bits),
                        std::back_inserter(ranks));
    }
    std::vector<int32_t> rows(count);
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::stable_sort(rows, {},
                             [&](int row) { return uint64_t{1} * (row / chunk_rows) << 32 | ranks[row]; });
    order.insert(order.end(), rows.begin(), rows.end());
  }
  return order;
}

int64_t multiplied_taps(const std::vector<uint32_t>& masks, int count, int group_rows) {
  int64_t taps = 0;
  for (auto split = masks.begin(); split != masks.end(); split += count) {
    for (int first = 0; first < count; first += group_rows) {
      taps += std::popcount(
          std::reduce(split + first, split + std::min(first + group_rows, count), 0U, std::bit_or()));
    }
  }
  return taps;
}

class Orders {
 public:
  Orders(Device& device, const Cloud& cloud)
      : device_(&device), stream_(static_cast<cudaStream_t>(device.stream())) {
    const void* coords = allocate(cloud.rows.size() * sizeof(int4));
    buffers_.back().upload(cloud.rows.data());
    const RowSet rows{static_cast<const int4*>(coords), static_cast<int>(cloud.rows.size())};
    lookup_ = {rows, rows, {{3, 3, 3}, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}}};
    bricks_ = laid_out([&](Arena& arena) { return lay_out_bricks(rows, arena); });
    build_bricks(bricks_, stream_);
  }

  RowOrder local() {
    const RowOrder order = blank(1, round_up(lookup_.queries.count, kOrderBlock));
    sort_blocks_by_mask(lookup_, bricks_, order, stream_);
    return order;
  }
  RowOrder sorted(int splits, int chunk_rows) {
    const RowOrder order = blank(splits, chunk_rows);
    sort_by_mask(lookup_, bricks_, order, allocate(mask_sort_scratch_bytes(order)), stream_);
    return order;
  }
  RowOrder peeled(const RowOrder& from, int tile_rows) {
    const RowOrder order = blank(from.splits, from.chunk_rows);
    peel_tiles(from, tile_rows, order, stream_);
    return order;
  }

  Schedule tiled(const RowOrder& order, int tile_rows) {
    const Schedule schedule = blank_schedule(order.splits, tile_rows);
    build_schedule(lookup_, bricks_, order, schedule, stream_);
    return schedule;
  }
  Schedule binned(int splits, int chunk_rows, int tile_rows) {
    const Schedule schedule = blank_schedule(splits, tile_rows);
    build_binned_schedule(lookup_, bricks_, chunk_rows, schedule,
                          allocate(binned_scratch_bytes(lookup_, splits, chunk_rows)), stream_);
    return schedule;
  }

  template <class T>
  std::vector<T> download(const T* values, size_t count) const {
    std::vector<T> host(count);
    device_->download(host.data(), values, count * sizeof(T));
    return host;
  }
  template <class T>
  std::vector<T> download(const RowOrder& order, const T* values) const {
    return download(values, static_cast<size_t>(order.splits) * order.count);
  }
  // The (target, tap, source) of every edge that a kernel would multiply, and each target's chunk under the
  // tap -1, in ascending order.
  std::vector<std::array<int, 3>> contents(const Schedule& schedule, int chunk_rows) const {
    const size_t tiles = schedule.tiles, height = schedule.tile_rows;
    const auto targets = download(schedule.targets, tiles * height);
    const auto steps = download(schedule.steps, tiles * schedule.max_steps);
    const auto sources = download(schedule.sources, steps.size() * height);
    std::vector<std::array<int, 3>> found;
    for (const auto [tile, length] : download(schedule.queue, tiles)) {
      const int chunk = tile % (schedule.tiles / schedule.splits) * schedule.tile_rows / chunk_rows;
      for (size_t row = 0; row < height; ++row) {
        const int target = targets[tile * height + row];
        if (target >= 0) found.push_back({target, -1, chunk});
        for (int step = tile * schedule.max_steps; step < tile * schedule.max_steps + length; ++step) {
          const int source = sources[step * height + row];
          if (source >= 0 && (step_groups(steps[step]) >> row / kGroupRows & 1) != 0)
            found.push_back({target, step_tap(steps[step]), source});
        }
      }
    }
    std::ranges::sort(found);
    return found;
  }
  int64_t multiplied(const Schedule& schedule) const { return multiplied_rows(schedule, stream_); }
  bool carries(const RowOrder& order, const std::vector<uint32_t>& masks) const {
    std::vector<uint32_t> expected;
    for (const int32_t row : download(order, order.rows)) {
      expected.push_back(masks.at(expected.size() / order.count * order.count + row));
    }
    return download(order, order.masks) == expected;
  }
  bool guards_hold() const {
    return std::ranges::none_of(buffers_,
                                [](const Buffer& buffer) { return buffer.guard_damage().has_value(); });
  }

 private:
  void* allocate(size_t bytes) {
    buffers_.emplace_back(*device_, bytes).poison();
    return buffers_.back().data();
  }
  template <class LayOut>
  std::invoke_result_t<LayOut, Arena&> laid_out(LayOut lay_out) {
    Arena measure;
    lay_out(measure);
    Arena arena(allocate(measure.bytes()));
    return lay_out(arena);
  }
  RowOrder blank(int splits, int chunk_rows) {
    return laid_out(
        [&](Arena& arena) { return lay_out_order(lookup_.queries.count, splits, chunk_rows, arena); });
  }

  Schedule blank_schedule(int splits, int tile_rows) {
    return laid_out([&](Arena& arena) {
      return lay_out_schedule(lookup_.queries.count, lookup_.window.taps(), splits, tile_rows, arena);
    });
  }

  Device* device_;
  cudaStream_t stream_;
  std::deque<Buffer> buffers_;
  Lookup lookup_;
  BrickIndex bricks_;
};

constexpr int kCoarseBits = 15;

}  // namespace

TEST_CASE("local and chunked orders equal a stable sort on the host") {
  const auto device = test::gpu_or_skip();
  if (!device) return;
  // The last has chunks that need a scan, and a short chunk after them.
  for (const auto& [count, chunk_rows] :
       {std::pair(1, 4096), {2049, 4096}, {8192, 8192}, {12289, 8192}, {40000, 40960}, {105001, 102400}}) {
    const Cloud cloud(count);
    Orders orders(*device, cloud);
    CAPTURE(count, chunk_rows);
    const RowOrder local = orders.local();
    const bool local_agrees = orders.download(local, local.rows) ==
                              sorted_on_host(cloud.masks(1), count, kOrderBlock, kOrderBlock, kCoarseBits);
    CHECK(local_agrees);
    for (const int splits : {1, 2, 3}) {
      CAPTURE(splits);
      const std::vector<uint32_t> masks = cloud.masks(splits);
      const RowOrder sorted = orders.sorted(splits, chunk_rows);
      const bool agrees =
          orders.download(sorted, sorted.rows) ==
          sorted_on_host(masks, count, count, chunk_rows, chunk_rows <= kCoarseKeyRows ? kCoarseBits : 32);
      REQUIRE(agrees);
      CHECK(orders.carries(sorted, masks));
    }
    CHECK(orders.guards_hold());
  }
}

TEST_CASE("a binned schedule has a sorted one's edges and chunks, and nearly as few multiplies") {
  const auto device = test::gpu_or_skip();
  if (!device) return;
  for (const auto& [count, chunk_rows, tile_rows] :
       {std::tuple(1, 4096, 128), {513, 4096, 16}, {12289, 8192, 256}, {105001, 102400, 64}}) {
    Orders orders(*device, Cloud(count));
    for (const int splits : {1, 2, 3}) {
      CAPTURE(count, splits);
      const Schedule sorted = orders.tiled(orders.sorted(splits, chunk_rows), tile_rows);
      const Schedule binned = orders.binned(splits, chunk_rows, tile_rows);
      const bool agrees = orders.contents(binned, chunk_rows) == orders.contents(sorted, chunk_rows);
      CHECK(agrees);
      CHECK(10 * orders.multiplied(binned) <= 11 * orders.multiplied(sorted));
    }
    CHECK(orders.guards_hold());
  }
}

TEST_CASE("peeling keeps every row in its block, with its mask, and saves multiplies") {
  const auto device = test::gpu_or_skip();
  if (!device) return;
  for (const auto& [count, splits] : {std::pair(1, 1), {257, 2}, {4096, 3}, {6001, 1}}) {
    const Cloud cloud(count);
    Orders orders(*device, cloud);
    const RowOrder sorted = orders.sorted(splits, 2 * kOrderBlock);
    const auto block_sets = [&](const RowOrder& order) {
      std::vector<int32_t> rows = orders.download(order, order.rows);
      for (auto split = rows.begin(); split != rows.end(); split += order.count) {
        for (int first = 0; first < order.count; first += kOrderBlock) {
          std::sort(split + first, split + std::min(first + kOrderBlock, order.count));
        }
      }
      return rows;
    };
    for (const int tile_rows : {16, 32, 64, 128, 256}) {
      CAPTURE(count, splits, tile_rows);
      const RowOrder peeled = orders.peeled(sorted, tile_rows);
      const bool same_rows = block_sets(peeled) == block_sets(sorted);
      REQUIRE(same_rows);
      CHECK(orders.carries(peeled, cloud.masks(splits)));
      if (count < kOrderBlock) continue;
      CHECK(multiplied_taps(orders.download(peeled, peeled.masks), count, tile_rows) <
            multiplied_taps(orders.download(sorted, sorted.masks), count, tile_rows));
    }
    CHECK(orders.guards_hold());
  }
}

}  // namespace lb::row_order_test
