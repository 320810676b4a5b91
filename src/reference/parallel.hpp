#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <tuple>

#include "core/tensor.hpp"

namespace lb::reference {

// Elements that one thread takes at a time: enough to pay for waking it.
constexpr int64_t kElementGrain = 1 << 16;
// Elements that are decoded at a time, so that they stay in the first-level cache.
constexpr int64_t kStrip = 1024;

constexpr int64_t chunk_count(int64_t count, int64_t grain) { return (count + grain - 1) / grain; }
constexpr int64_t rows_per_chunk(int64_t cost_per_row) {
  return std::max<int64_t>(1, kElementGrain / std::max<int64_t>(1, cost_per_row));
}

// Calls work(first, last) on each `grain` items of `count`, on all threads unless there is only one chunk.
// The chunks do not depend on the thread count, so neither does any result.
void for_chunks(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& work);

// A tensor whose element i is formula(i, sources[i]...).
template <class Formula, class... Sources>
Tensor tabulate(Element element, const Shape& shape, Formula formula, const Sources&... sources) {
  Tensor result(element, shape);
  for_chunks(result.size(), kElementGrain, [&](int64_t first, int64_t last) {
    std::array<double, kStrip> values;
    std::array<std::array<double, kStrip>, sizeof...(Sources)> strips;
    for (int64_t start = first; start < last; start += kStrip) {
      const int64_t count = std::min(kStrip, last - start);
      [[maybe_unused]] size_t next = 0;
      (sources.read(start, std::span(strips[next++]).first(count)), ...);
      std::apply(
          [&](const auto&... strip) {
            for (int64_t i = 0; i < count; ++i) values[i] = formula(start + i, strip[i]...);
          },
          strips);
      result.write(start, std::span(values).first(count));
    }
  });
  return result;
}

// The same values, each rounded once to `element`.
Tensor converted(const Tensor& tensor, Element element);
// The chosen rows of a matrix.
Tensor gathered(const Tensor& matrix, std::span<const int32_t> rows);

}  // namespace lb::reference
