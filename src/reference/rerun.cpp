#include "reference/rerun.hpp"

#include "reference/bound.hpp"
#include "reference/epilogue.hpp"
#include "reference/parallel.hpp"
#include "reference/recipe.hpp"

namespace lb::reference {
namespace {

// The inputs, with the linked rows once for each count of kept channels.
Operands linked_inputs(const Layer& layer, Operands inputs, const std::vector<int32_t>& linked,
                       const std::vector<int64_t>& kept) {
  std::vector<int32_t> rows;
  for (size_t copy = 0; copy < kept.size(); ++copy) rows.insert(rows.end(), linked.begin(), linked.end());
  if (inputs.contains(Role::saved_output))
    inputs[Role::saved_output] = gathered(inputs[Role::saved_output], rows);
  Tensor& summed = inputs.at(summed_rows(layer));
  summed = gathered(summed, rows);
  const int64_t depth = summed_channels(layer);
  const int64_t copy_size = summed.size() / std::ssize(kept);
  const size_t bytes = size_of(summed.element());
  for (int64_t run = 0; run < summed.size(); run += depth) {
    std::fill(summed.data() + (run + kept[run / copy_size]) * bytes, summed.data() + (run + depth) * bytes,
              std::byte{0});
  }
  return inputs;
}

}  // namespace

bool can_rerun(const Layer& layer, Role role) {
  if (!layer.has_kernel_map()) return false;
  if (role != Role::grad_features) return role == Role::output;
  // Elsewhere a gradient also depends on the edges of other rows.
  return layer.op == Op::sum_pool || (layer.is_conv() && !layer.normalises());
}

std::span<const Link> links_of_row(const Answer& answer, int64_t row) {
  const EdgeMap& edges = *answer.posed.edges;
  return (answer.posed.problem.layer.is_backward() ? edges.by_input() : edges.by_output())[row];
}

// Solves one small problem, which has each of the rows once for each supposition.
std::vector<Supposition> those_that_give(std::span<const int64_t> rows, std::vector<Supposition> suppositions,
                                         const Operands& inputs, const Answer& answer,
                                         const Mismatch& mismatch, ResidualOrder order) {
  if (suppositions.empty()) return {};
  Layer layer = answer.posed.problem.layer;
  if (order == ResidualOrder::after_relu) layer.residual = false;
  std::vector<int32_t> linked;
  std::vector<std::vector<Link>> truth;
  for (const int64_t row : rows) {
    truth.emplace_back();
    for (const Link& link : links_of_row(answer, row)) {
      truth.back().push_back({static_cast<int32_t>(linked.size()), link.tap});
      linked.push_back(link.row);
    }
  }
  std::vector<int64_t> kept{summed_channels(layer)};
  std::vector<std::vector<Link>> lists;
  for (const Supposition& supposition : suppositions) {
    if (supposition.kept_channels) kept.push_back(*supposition.kept_channels);
    const size_t copy = supposition.kept_channels ? kept.size() - 1 : 0;
    for (std::vector<Link> links : truth) {
      if (supposition.relink) supposition.relink(links);
      for (Link& link : links) link.row += static_cast<int32_t>(copy * linked.size());
      lists.push_back(std::move(links));
    }
  }
  const auto append = [&](int64_t list, std::vector<Link>& found) {
    found.insert(found.end(), lists[list].begin(), lists[list].end());
  };
  const EdgeMap edges(layer.is_backward() ? EdgeMap::Side::input : EdgeMap::Side::output,
                      collect_links(std::ssize(lists), 1, append), std::ssize(kept) * std::ssize(linked),
                      layer.window.taps());
  Operands supposed = linked_inputs(layer, inputs, linked, kept);
  if (inputs.contains(Role::residual)) {
    std::vector<int32_t> own_rows(lists.size());
    for (size_t i = 0; i < lists.size(); ++i) own_rows[i] = static_cast<int32_t>(rows[i % rows.size()]);
    supposed[Role::residual] = gathered(inputs.at(Role::residual), own_rows);
  }
  Expected expected = solve_arithmetic({layer, edges, nullptr, supposed, answer.fill}).at(mismatch.role);
  if (order == ResidualOrder::after_relu) add_residual(supposed.at(Role::residual), expected);

  std::vector<Supposition> fitting;
  int64_t list = 0;
  for (Supposition& supposition : suppositions) {
    bool fits = true;
    for (const int64_t row : rows) {
      fits = fits && ExpectedRow(expected, list, mismatch).allows(row_of(mismatch.actual, row));
      ++list;
    }
    if (fits) fitting.push_back(std::move(supposition));
  }
  return fitting;
}

}  // namespace lb::reference
