#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "reference/check.hpp"
#include "reference/edge_map.hpp"

namespace lb::reference {

inline bool is_same_number(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

// How an output's elements are summed, as far as rounding goes. A row is a step of the first dimension.
struct Summation {
  std::shared_ptr<const int64_t[]> edge_starts;  // of each row's edges; null if it has none
  int64_t terms_per_edge = 1;
  int64_t other_terms = 0;
  // fp32 roundings in the factors that scale the terms: divisions, square roots, interpolation weights.
  double scale_roundings = 0;
  // The terms are the exact fill's, so a short accumulator loses nothing.
  bool integer_terms = false;
  // How many per-tap partial sums make an element; by default, one for each of its row's edges.
  std::optional<int64_t> partials;
  // For each row, the most terms of its edges that are not zero in any one element; null if all count.
  std::shared_ptr<const int64_t[]> nonzero_terms;
  // The steps after the bias: a scale, a shift, a residual.
  int later_steps = 0;
  // The most that one of those enlarges an earlier error.
  double gain = 1;

  int64_t edges(int64_t row) const { return edge_starts ? edge_starts[row + 1] - edge_starts[row] : 0; }
  int64_t terms(int64_t row) const {
    return (nonzero_terms ? nonzero_terms[row] : edges(row) * terms_per_edge) + other_terms;
  }
};

// One output as the reference computes it.
struct Expected {
  Tensor value;
  // The sum of the absolute values of each element's terms. Without it, the output must equal `value` rounded
  // once.
  std::optional<Tensor> magnitude;
  Summation summation;
};
using ExpectedOutputs = std::map<Role, Expected>;

// How the sums over rows, those of a pool or a weight gradient, are added: in fp64, or as a plain fp32 loop
// does.
enum class Adding { precisely, in_row_order };

// What an operator's arithmetic works from.
struct Question {
  Layer layer = bare_layer();
  const EdgeMap& edges;
  const Points* points;
  const Operands& inputs;
  Fill fill;
  Adding adding = Adding::precisely;
};

ExpectedOutputs solve_conv(const Question& question);
// Pools of all kinds, voxelize and devoxelize.
ExpectedOutputs solve_pool(const Question& question);
inline ExpectedOutputs solve_arithmetic(const Question& question) {
  return question.layer.is_conv() ? solve_conv(question) : solve_pool(question);
}
ExpectedOutputs solve_map(const Posed& posed);

struct Answer {
  Posed posed;
  Operands inputs;
  Fill fill;
  ExpectedOutputs outputs;  // an exact value already has its output's element and shape
};

}  // namespace lb::reference
