#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace lb::reference {

// One edge, seen from one of its ends: the row at the other end, and the tap (for devoxelize, the corner).
struct Link {
  int32_t row, tap;
};

struct Pair {
  int32_t input, output;
};

// Lists of different lengths in one array. Nothing is zeroed: the threads that fill it fault its pages in.
template <class Item>
struct Lists {
  int64_t count = 0;
  std::shared_ptr<int64_t[]> starts;  // count + 1
  std::shared_ptr<Item[]> items;

  explicit Lists(int64_t list_count = 0) : count(list_count), starts(new int64_t[list_count + 1]) {
    starts[0] = 0;
  }
  int64_t total() const { return starts[count]; }
  std::span<Item> operator[](int64_t list) const {
    return {items.get() + starts[list], items.get() + starts[list + 1]};
  }
};
using Adjacency = Lists<Link>;

// Calls append(row, links) for each row, in parallel; `cost` is about the work of one call.
// Throws InputError if the edges cannot be counted in 32 bits.
Adjacency collect_links(int64_t rows, int64_t cost,
                        const std::function<void(int64_t, std::vector<Link>&)>& append);

// A problem's edges, given from one side. The other views are derived on first use.
struct EdgeMap {
 public:
  enum class Side { output, input };
  EdgeMap(Side side, Adjacency given, int64_t other_rows, int taps);

  const Adjacency& by_output() const { return from(Side::output); }
  const Adjacency& by_input() const { return from(Side::input); }
  // Within a tap, by ascending output row.
  const Lists<Pair>& by_tap() const;
  int64_t size() const { return given_.total(); }

 private:
  const Adjacency& from(Side side) const;

  Side side_;
  Adjacency given_;
  int64_t other_rows_;
  int taps_;
  mutable std::once_flag reversed_once_, pairs_once_;
  mutable Adjacency reversed_;
  mutable Lists<Pair> pairs_;
};

}  // namespace lb::reference
