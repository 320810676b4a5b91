#pragma once

#include "reference/products.hpp"

// Sums over rows that are mostly zero. A zero term costs no time and, in any order of addition, no rounding.
namespace lb::reference {

struct Nonzero {
  int32_t column;
  float magnitude;
  double value;
};
// Those of each row of a matrix.
using Nonzeros = Lists<Nonzero>;

// `rows` may have any element.
Nonzeros nonzeros_of(const Factor& rows);

// For each list, the most non-zeros that its rows have in any one run of `depth` columns.
std::shared_ptr<const int64_t[]> most_terms(const Adjacency& links, const Nonzeros& rows, int64_t columns,
                                            int64_t depth);
// Likewise for each tap, in any one column of its pairs' output rows.
std::shared_ptr<const int64_t[]> most_terms(const Lists<Pair>& pairs, const Nonzeros& outputs,
                                            int64_t columns);

// What sum_over_links gives as Sums::reals and as Sums::magnitudes.
Factor sum_nonzeros_over_links(const Adjacency& links, const Nonzeros& rows, const Factor& weights,
                               const Blocks& blocks);

}  // namespace lb::reference
