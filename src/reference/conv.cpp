#include <cmath>

#include "reference/answer.hpp"
#include "reference/bound.hpp"
#include "reference/epilogue.hpp"
#include "reference/nonzeros.hpp"
#include "reference/parallel.hpp"

namespace lb::reference {
namespace {

constexpr double kNormEpsilon = 1e-8;

Factor as_stored(const Tensor& tensor) {
  const Tensor value = converted(tensor, Element::f32);
  return {value, value};
}

class Convolution {
 public:
  explicit Convolution(const Question& question)
      : layer_(question.layer),
        edges_(question.edges),
        inputs_(question.inputs),
        blocks_{layer_.window.taps(), layer_.groups, layer_.channels_in / layer_.groups,
                layer_.channels_out / layer_.groups},
        integers_(question.fill == Fill::exact),
        exact_(integers_ && !layer_.normalises()),
        sparse_(question.fill == Fill::sparse),
        adding_(question.adding),
        norm_terms_(layer_.normalises() ? count_norm_terms() : 0) {}

  Expected forward() const {
    const Factor weights = dequantised_weights();
    Expected output =
        link_sums(edges_.by_output(), linked_rows(inputs_.at(Role::features)), weights, blocks_);
    output.summation.integer_terms = integers_;
    if (layer_.normalises()) {
      const Tensor scales = inverse_norms(weights.value);
      output.value = product(output.value, scales);
      output.magnitude = product(*output.magnitude, scales, Element::f32);
    }
    add_epilogue(layer_, inputs_, output);
    return output;
  }

  Expected feature_gradient() const {
    const Factor weights = as_stored(inputs_.at(Role::weights));
    Factor gradient = linked_rows(masked_gradient());
    if (layer_.normalises()) gradient = scaled(gradient, inverse_norms(weights.value));
    const Blocks flipped{blocks_.taps, blocks_.groups, blocks_.width, blocks_.depth};
    return link_sums(edges_.by_input(), gradient, as_stored(transposed(weights.value)), flipped);
  }

  ExpectedOutputs weight_gradients() const {
    const Factor features = as_stored(inputs_.at(Role::features));
    const Factor gradient = as_stored(masked_gradient());
    ExpectedOutputs outputs;
    outputs[Role::grad_weights] = layer_.normalises()
                                      ? normalised_weight_gradient(features, gradient)
                                      : pair_sums(edges_.by_tap(), features, gradient, blocks_);
    if (layer_.bias) outputs[Role::grad_bias] = bias_gradient(gradient);
    return outputs;
  }

 private:
  static Tensor product(const Tensor& left, const Tensor& right, Element element = Element::f64) {
    return tabulate(
        element, left.shape(), [](int64_t, double a, double b) { return a * b; }, left, right);
  }
  static Factor ones(int64_t rows) {
    return as_stored(tabulate(Element::f32, {rows, 1}, [](int64_t) { return 1.0; }));
  }

  // Non-zeros are picked out of any element.
  Factor linked_rows(const Tensor& rows) const { return sparse_ ? Factor{rows, rows} : as_stored(rows); }

  // The most terms of a norm, and of the forward sum in a normalised weight gradient.
  int64_t count_norm_terms() const {
    if (!sparse_ || layer_.pass != Pass::wgrad) return blocks_.taps * blocks_.depth;
    const std::vector<double> weights = inputs_.at(Role::weights).values();
    std::vector<int64_t> counts(layer_.channels_out);
    for (int64_t i = 0; i < std::ssize(weights); ++i) {
      if (weights[i] != 0)
        ++counts[i / (blocks_.depth * blocks_.width) % blocks_.groups * blocks_.width + i % blocks_.width];
    }
    return std::ranges::max(counts);
  }

  // Dequantising is two roundings. A norm is a sum of squares, whose random walk of errors the square root
  // halves, and then a few roundings more.
  double scale_roundings() const {
    const double dequantising = layer_.weights == Quantisation::none ? 0 : 2;
    return dequantising + (layer_.normalises() ? 4 + std::sqrt(norm_terms_) : 0);
  }

  Expected link_sums(const Adjacency& links, const Factor& rows, const Factor& weights,
                     const Blocks& blocks) const {
    Expected sums;
    sums.summation = {
        .edge_starts = links.starts, .terms_per_edge = blocks.depth, .scale_roundings = scale_roundings()};
    if (sparse_ && layer_.pass != Pass::wgrad) {
      const Nonzeros nonzeros = nonzeros_of(rows);
      sums.summation.nonzero_terms = most_terms(links, nonzeros, blocks.groups * blocks.depth, blocks.depth);
      const Factor found = sum_nonzeros_over_links(links, nonzeros, weights, blocks);
      return {found.value, found.magnitude, sums.summation};
    }
    sums.value =
        sum_over_links(links, rows.value, weights.value, blocks, exact_ ? Sums::integers : Sums::reals);
    if (!exact_)
      sums.magnitude = sum_over_links(links, rows.magnitude, weights.magnitude, blocks, Sums::magnitudes);
    return sums;
  }

  Expected pair_sums(const Lists<Pair>& pairs, const Factor& left, const Factor& right,
                     const Blocks& blocks) const {
    Expected sums{
        adding_ == Adding::in_row_order
            ? sum_over_pairs_in_order(pairs, left.value, right.value, blocks)
            : sum_over_pairs(pairs, left.value, right.value, blocks, exact_ ? Sums::integers : Sums::reals)};
    if (!exact_)
      sums.magnitude = sum_over_pairs(pairs, left.magnitude, right.magnitude, blocks, Sums::magnitudes);
    sums.summation = {.edge_starts = pairs.starts, .partials = 0};
    if (sparse_) sums.summation.nonzero_terms = most_terms(pairs, nonzeros_of(right), layer_.channels_out);
    return sums;
  }

  // A variant may store a computed operand in the layer's dtype, where it can underflow.
  double underflow() const { return smallest_normal(input_element(layer_.dtype)); }

  // scale * q and the offset can cancel, so each counts in the magnitude.
  Factor dequantised_weights() const {
    const Tensor& weights = inputs_.at(Role::weights);
    if (layer_.weights == Quantisation::none) return as_stored(weights);
    const auto* scales = inputs_.at(Role::scales).as<float>();
    const auto* offsets = inputs_.at(Role::offsets).as<float>();
    const int64_t scale_groups = inputs_.at(Role::scales).shape()[1];
    const auto pair_of = [&](int64_t index) {
      const int64_t row = index / blocks_.width;
      const int64_t group = row / blocks_.depth * scale_groups + row % blocks_.depth / layer_.weight_group;
      return group * blocks_.width + index % blocks_.width;
    };
    const auto value = [&](int64_t i, double q) { return scales[pair_of(i)] * q + offsets[pair_of(i)]; };
    const auto magnitude = [&](int64_t i, double q) {
      return std::fabs(scales[pair_of(i)] * q) + std::fabs(offsets[pair_of(i)]) + underflow();
    };
    return {tabulate(Element::f64, weights.shape(), value, weights),
            tabulate(Element::f32, weights.shape(), magnitude, weights)};
  }

  Tensor transposed(const Tensor& weights) const {
    const int64_t block = blocks_.depth * blocks_.width;
    return tabulate(Element::f32, weights.shape(), [&](int64_t i) {
      const int64_t within = i % block;
      return weights
          .as<float>()[i - within + within % blocks_.depth * blocks_.width + within / blocks_.depth];
    });
  }

  // 1 / sqrt(D + epsilon), [rows out, out]. D is a convolution of ones with each tap's sums of squares.
  Tensor inverse_norms(const Tensor& weights) const {
    const Tensor squares = product(weights, weights);
    const Tensor tap_squares = tabulate(Element::f64, {blocks_.taps, layer_.channels_out}, [&](int64_t i) {
      const double* column =
          squares.as<double>() + i / blocks_.width * blocks_.depth * blocks_.width + i % blocks_.width;
      double sum = 0;
      for (int64_t c = 0; c < blocks_.depth; ++c) sum += column[c * blocks_.width];
      return sum;
    });
    const Tensor sums = sum_over_links(edges_.by_output(), ones(edges_.by_input().count).value, tap_squares,
                                       {blocks_.taps, 1, 1, layer_.channels_out}, Sums::reals);
    return tabulate(
        Element::f64, sums.shape(), [](int64_t, double sum) { return 1 / std::sqrt(sum + kNormEpsilon); },
        sums);
  }

  Factor scaled(const Factor& gradient, const Tensor& scales) const {
    const Tensor value = product(gradient.value, scales);
    return {value, tabulate(
                       Element::f32, value.shape(),
                       [&](int64_t, double v) { return v == 0 ? 0 : std::fabs(v) + underflow(); }, value)};
  }

  Tensor masked_gradient() const {
    const Tensor& gradient = inputs_.at(Role::grad_output);
    if (!layer_.relu) return gradient;
    return tabulate(
        Element::f32, gradient.shape(),
        [](int64_t, double value, double saved) { return saved > 0 ? value : 0; }, gradient,
        inputs_.at(Role::saved_output));
  }

  // With y = S * r and r = 1 / sqrt(D + epsilon), dr/dW[k,c,n] = -W[k,c,n] * r^3 in each row that has tap k.
  // So the gradient is that of a plain layer for g * r, less W times the sum of g * r^3 * S over those rows.
  Expected normalised_weight_gradient(const Factor& features, const Factor& gradient) const {
    const Factor weights = as_stored(inputs_.at(Role::weights));
    const Tensor scales = inverse_norms(weights.value);
    const Factor scaled_gradient = scaled(gradient, scales);
    const Expected sums = link_sums(edges_.by_output(), features, weights, blocks_);
    const Tensor squared_scales = product(scales, scales);
    const Factor pull{product(product(scaled_gradient.value, squared_scales), sums.value),
                      product(product(scaled_gradient.magnitude, squared_scales), *sums.magnitude)};
    const Expected tap_pull = pair_sums(edges_.by_tap(), ones(features.value.shape()[0]), pull,
                                        {blocks_.taps, 1, 1, layer_.channels_out});
    const auto column_of = [&](int64_t i) {
      return i / (blocks_.depth * blocks_.width) * blocks_.width + i % blocks_.width;
    };

    Expected result = pair_sums(edges_.by_tap(), features, scaled_gradient, blocks_);
    const std::vector<double> pulls = tap_pull.value.values();
    const auto value = [&](int64_t i, double plain, double weight) {
      return plain - weight * pulls[column_of(i)];
    };
    const auto magnitude = [&](int64_t i, double plain, double weight) {
      return plain + std::fabs(weight) * tap_pull.magnitude->as<float>()[column_of(i)];
    };
    result.value = tabulate(Element::f64, result.value.shape(), value, result.value, weights.value);
    result.magnitude =
        tabulate(Element::f32, result.value.shape(), magnitude, *result.magnitude, weights.value);
    // The norm enters three times, and S brings the errors of a forward pass.
    result.summation.scale_roundings = 3 * scale_roundings() + 2 * std::sqrt(norm_terms_);
    result.summation.partials = blocks_.taps;
    return result;
  }

  // The weight gradient of a layer whose one tap joins a single 1 to every output row.
  Expected bias_gradient(const Factor& gradient) const {
    const int64_t rows = gradient.value.shape()[0];
    const EdgeMap star(EdgeMap::Side::output,
                       collect_links(rows, 1,
                                     [](int64_t, std::vector<Link>& links) {
                                       links.push_back({0, 0});
                                     }),
                       1, 1);
    Expected sums = pair_sums(star.by_tap(), ones(1), gradient, {1, 1, 1, layer_.channels_out});
    sums.summation = {.other_terms = sums.summation.terms(0), .partials = 0};
    return sums;
  }

  const Layer& layer_;
  const EdgeMap& edges_;
  const Operands& inputs_;
  Blocks blocks_;
  bool integers_, exact_, sparse_;
  Adding adding_;
  int64_t norm_terms_;
};

// An output row whose gradient is zero adds nothing to any weight's.
ExpectedOutputs weight_gradients_of_nonzero_rows(const Question& question) {
  const Tensor& gradient = question.inputs.at(Role::grad_output);
  const Nonzeros nonzeros = nonzeros_of({gradient, gradient});
  std::vector<int32_t> rows;
  for (int32_t row = 0; row < nonzeros.count; ++row) {
    if (!nonzeros[row].empty()) rows.push_back(row);
  }
  const int taps = question.layer.window.taps();
  const Adjacency& all = question.edges.by_output();
  const auto append = [&](int64_t index, std::vector<Link>& links) {
    links.insert(links.end(), all[rows[index]].begin(), all[rows[index]].end());
  };
  Operands inputs = question.inputs;
  const EdgeMap edges(EdgeMap::Side::output, collect_links(std::ssize(rows), taps, append),
                      inputs.at(Role::features).shape()[0], taps);
  for (const Role role : {Role::grad_output, Role::saved_output}) {
    if (inputs.contains(role)) inputs[role] = gathered(inputs[role], rows);
  }
  return Convolution({question.layer, edges, nullptr, inputs, question.fill, question.adding})
      .weight_gradients();
}

}  // namespace

ExpectedOutputs solve_conv(const Question& question) {
  if (question.layer.pass == Pass::wgrad && question.fill == Fill::sparse)
    return weight_gradients_of_nonzero_rows(question);
  const Convolution convolution(question);
  if (question.layer.pass == Pass::wgrad) return convolution.weight_gradients();
  if (question.layer.pass == Pass::dgrad) return {{Role::grad_features, convolution.feature_gradient()}};
  return {{Role::output, convolution.forward()}};
}

}  // namespace lb::reference
