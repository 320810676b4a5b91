#include "reference/nonzeros.hpp"

#include <cmath>
#include <numeric>

#include "reference/parallel.hpp"

namespace lb::reference {
namespace {

template <class Item>
std::shared_ptr<const int64_t[]> count_terms(const Lists<Item>& lists, int32_t Item::*row,
                                             const Nonzeros& rows, int64_t columns, int64_t depth) {
  std::shared_ptr<int64_t[]> most(new int64_t[lists.count]);
  const int64_t cost = columns / depth + 8 * lists.total() / std::max<int64_t>(1, lists.count);
  for_chunks(lists.count, rows_per_chunk(cost), [&](int64_t first, int64_t last) {
    std::vector<int64_t> counts;
    for (int64_t list = first; list < last; ++list) {
      counts.assign(columns / depth, 0);
      int64_t largest = 0;
      for (const Item& item : lists[list]) {
        for (const Nonzero& term : rows[item.*row])
          largest = std::max(largest, ++counts[term.column / static_cast<int32_t>(depth)]);
      }
      most[list] = largest;
    }
  });
  return most;
}

template <class Weight>
void add_row(const Nonzero& term, const Weight* weights, const float* weight_magnitudes, int64_t count,
             double* sums, float* magnitudes) {
  const double value = term.value;
  const float magnitude = term.magnitude;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    sums[i] += value * weights[i];
    magnitudes[i] += magnitude * std::fabs(weight_magnitudes[i]);
  }
}

template <class Weight>
Factor sum_links(const Adjacency& links, const Nonzeros& rows, const Factor& weights, const Blocks& blocks) {
  const int64_t width = blocks.groups * blocks.width;
  Factor result{Tensor(Element::f64, {links.count, width}), Tensor(Element::f32, {links.count, width})};
  for_chunks(links.count, rows_per_chunk(width), [&](int64_t first, int64_t last) {
    for (int64_t list = first; list < last; ++list) {
      double* sums = result.value.as<double>() + list * width;
      float* magnitudes = result.magnitude.as<float>() + list * width;
      std::fill_n(sums, width, 0.0);
      std::fill_n(magnitudes, width, 0.0F);
      for (const Link& link : links[list]) {
        for (const Nonzero& term : rows[link.row]) {
          const int64_t from = (link.tap * blocks.groups * blocks.depth + term.column) * blocks.width;
          const int64_t to = term.column / static_cast<int32_t>(blocks.depth) * blocks.width;
          add_row(term, weights.value.as<Weight>() + from, weights.magnitude.as<float>() + from, blocks.width,
                  sums + to, magnitudes + to);
        }
      }
    }
  });
  return result;
}

}  // namespace

Nonzeros nonzeros_of(const Factor& rows) {
  const int64_t width = rows.value.shape()[1];
  Nonzeros found(rows.value.shape()[0]);
  for_chunks(found.count, rows_per_chunk(width), [&](int64_t first, int64_t last) {
    std::vector<double> values(width);
    for (int64_t row = first; row < last; ++row) {
      rows.value.read(row * width, values);
      found.starts[row + 1] = width - std::ranges::count(values, 0.0);
    }
  });
  std::partial_sum(found.starts.get(), found.starts.get() + found.count + 1, found.starts.get());
  found.items.reset(new Nonzero[found.total()]);
  for_chunks(found.count, rows_per_chunk(width), [&](int64_t first, int64_t last) {
    std::vector<double> values(width);
    for (int64_t row = first; row < last; ++row) {
      if (found[row].empty()) continue;
      rows.value.read(row * width, values);
      Nonzero* next = found[row].data();
      for (int32_t column = 0; column < width; ++column) {
        if (values[column] == 0) continue;
        const double magnitude = std::fabs(rows.magnitude.at(row * width + column));
        *next++ = {column, static_cast<float>(magnitude), values[column]};
      }
    }
  });
  return found;
}

std::shared_ptr<const int64_t[]> most_terms(const Adjacency& links, const Nonzeros& rows, int64_t columns,
                                            int64_t depth) {
  return count_terms(links, &Link::row, rows, columns, depth);
}

std::shared_ptr<const int64_t[]> most_terms(const Lists<Pair>& pairs, const Nonzeros& outputs,
                                            int64_t columns) {
  return count_terms(pairs, &Pair::output, outputs, columns, 1);
}

Factor sum_nonzeros_over_links(const Adjacency& links, const Nonzeros& rows, const Factor& weights,
                               const Blocks& blocks) {
  if (weights.value.element() == Element::f32) return sum_links<float>(links, rows, weights, blocks);
  return sum_links<double>(links, rows, weights, blocks);
}

}  // namespace lb::reference
