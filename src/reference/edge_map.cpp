#include "reference/edge_map.hpp"

#include <atomic>
#include <limits>
#include <numeric>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"
#include "reference/parallel.hpp"

namespace lb::reference {
namespace {

constexpr int64_t kMostEdges = std::numeric_limits<int32_t>::max();
constexpr int64_t kLinkRows = 8192;

template <class Visit>
void for_links(const Adjacency& adjacency, int64_t first, int64_t last, Visit visit) {
  for (int64_t row = first; row < last; ++row) {
    for (const Link& link : adjacency[row]) visit(static_cast<int32_t>(row), link);
  }
}

int64_t take_next(int64_t& counter) {
  return std::atomic_ref(counter).fetch_add(1, std::memory_order_relaxed);
}

Adjacency reversed(const Adjacency& adjacency, int64_t rows) {
  Adjacency result(rows);
  int64_t* ends = result.starts.get() + 1;
  for_chunks(rows, kElementGrain,
             [&](int64_t first, int64_t last) { std::fill(ends + first, ends + last, 0); });
  for_chunks(adjacency.count, kLinkRows, [&](int64_t first, int64_t last) {
    for_links(adjacency, first, last, [&](int32_t, Link link) { take_next(ends[link.row]); });
  });
  // Each list's end starts at its beginning, and moves up as the list fills.
  std::exclusive_scan(ends, ends + rows, ends, int64_t{0});
  result.items.reset(new Link[adjacency.total()]);
  for_chunks(adjacency.count, kLinkRows, [&](int64_t first, int64_t last) {
    for_links(adjacency, first, last, [&](int32_t row, Link link) {
      result.items[take_next(ends[link.row])] = {row, link.tap};
    });
  });
  for_chunks(rows, kLinkRows, [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row) {
      std::sort(result[row].begin(), result[row].end(), [](Link a, Link b) { return a.row < b.row; });
    }
  });
  return result;
}

// A counting sort, with one counter for each tap and chunk of rows.
Lists<Pair> sorted_by_tap(const Adjacency& by_output, int taps) {
  const int64_t grain = std::max(kLinkRows, by_output.count / 256);
  std::vector<std::vector<int64_t>> next(chunk_count(by_output.count, grain), std::vector<int64_t>(taps));
  for_chunks(by_output.count, grain, [&](int64_t first, int64_t last) {
    std::vector<int64_t>& counts = next[first / grain];
    for_links(by_output, first, last, [&](int32_t, Link link) { ++counts[link.tap]; });
  });
  Lists<Pair> pairs(taps);
  int64_t total = 0;
  for (int tap = 0; tap < taps; ++tap) {
    for (std::vector<int64_t>& counts : next) total += std::exchange(counts[tap], total);
    pairs.starts[tap + 1] = total;
  }
  pairs.items.reset(new Pair[total]);
  for_chunks(by_output.count, grain, [&](int64_t first, int64_t last) {
    std::vector<int64_t>& places = next[first / grain];
    for_links(by_output, first, last, [&](int32_t row, Link link) {
      pairs.items[places[link.tap]++] = {link.row, row};
    });
  });
  return pairs;
}

}  // namespace

Adjacency collect_links(int64_t rows, int64_t cost,
                        const std::function<void(int64_t, std::vector<Link>&)>& append) {
  const int64_t grain = rows_per_chunk(cost);
  Adjacency result(rows);
  std::vector<std::vector<Link>> chunks(chunk_count(rows, grain));
  std::atomic<int64_t> total = 0;
  for_chunks(rows, grain, [&](int64_t first, int64_t last) {
    std::vector<Link> links;
    for (int64_t row = first; row < last; ++row) {
      append(row, links);
      result.starts[row + 1] = std::ssize(links);
    }
    if ((total += std::ssize(links)) > kMostEdges) {
      throw InputError(text("the layer has more than {} edges", kMostEdges));
    }
    chunks[first / grain] = std::move(links);
  });
  std::vector<int64_t> bases{0};
  for (const std::vector<Link>& links : chunks) bases.push_back(bases.back() + std::ssize(links));
  result.items.reset(new Link[total]);
  for_chunks(rows, grain, [&](int64_t first, int64_t last) {
    const int64_t base = bases[first / grain];
    const std::vector<Link> links = std::move(chunks[first / grain]);
    std::copy(links.begin(), links.end(), result.items.get() + base);
    for (int64_t row = first; row < last; ++row) result.starts[row + 1] += base;
  });
  return result;
}

EdgeMap::EdgeMap(Side side, Adjacency given, int64_t other_rows, int taps)
    : side_(side), given_(std::move(given)), other_rows_(other_rows), taps_(taps) {}

const Adjacency& EdgeMap::from(Side side) const {
  if (side == side_) return given_;
  std::call_once(reversed_once_, [&] { reversed_ = reversed(given_, other_rows_); });
  return reversed_;
}

const Lists<Pair>& EdgeMap::by_tap() const {
  std::call_once(pairs_once_, [&] { pairs_ = sorted_by_tap(by_output(), taps_); });
  return pairs_;
}

}  // namespace lb::reference
