#include "reference/emulation.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/random.hpp"
#include "reference/dense.hpp"
#include "reference/edge_map.hpp"

namespace lb::test {
namespace {

using reference::Link;
using reference::Pair;

double rounded(Element element, double value) {
  return element == Element::f32 ? static_cast<float>(value) : round_to(element, value);
}

double cut(double value, double largest, int bits) {
  const double place = largest == 0 ? 1 : std::ldexp(1.0, std::ilogb(largest) + 1 - bits);
  return std::trunc(value / place) * place;
}

class Emulator {
 public:
  Emulator(const reference::Posed& posed, const Operands& inputs, const Arithmetic& arithmetic)
      : layer_(posed.problem.layer),
        edges_(*posed.edges),
        how_(arithmetic),
        depth_(layer_.channels_in / layer_.groups),
        width_(layer_.channels_out / layer_.groups) {
    Arrays arrays = arrays_of(inputs);
    features_ = arrays[Role::features];
    weights_ = arrays[Role::weights];
    bias_ = arrays[Role::bias];
    scale_ = arrays[Role::channel_scale];
    shift_ = arrays[Role::channel_shift];
    residual_ = arrays[Role::residual];
    gradient_ = arrays[Role::grad_output];
    for (size_t i = 0; layer_.weights != Quantisation::none && i < weights_.size(); ++i) {
      const int64_t groups = inputs.at(Role::scales).shape()[1];
      const size_t pair =
          (i / width_ / depth_ * groups + i / width_ % depth_ / layer_.weight_group) * width_ + i % width_;
      weights_[i] =
          rounded(Element::f32, arrays[Role::scales][pair] * weights_[i] + arrays[Role::offsets][pair]);
    }
    norms_.assign(edges_.by_output().count * layer_.channels_out, 1);
    for (size_t i = 0; layer_.normalises() && i < norms_.size(); ++i) norms_[i] = inverse_norm(i);
    const std::vector<double>& saved = arrays[Role::saved_output];
    for (size_t i = 0; i < saved.size(); ++i) gradient_[i] = saved[i] > 0 ? gradient_[i] : 0;
    plain_gradient_ = gradient_;
    for (size_t i = 0; i < gradient_.size(); ++i)
      gradient_[i] = rounded(Element::f32, gradient_[i] * norms_[i]);
  }

  double element(Role role, int64_t index) {
    if (!layer_.is_conv()) return pooled(index / layer_.channels_in, index % layer_.channels_in);
    if (role == Role::grad_features)
      return feature_gradient(index / layer_.channels_in, index % layer_.channels_in);
    if (role == Role::grad_weights) return weight_gradient(index);
    if (role == Role::grad_bias) {
      for (size_t i = index; i < gradient_.size(); i += layer_.channels_out) add(plain_gradient_[i], 1);
      return sum(1);
    }
    const int64_t channel = index % layer_.channels_out;
    double value = rounded(Element::f32, forward_sum(index) * norms_[index]);
    if (layer_.bias) value = rounded(Element::f32, value + bias_[channel]);
    if (layer_.scale_shift)
      value = rounded(Element::f32, rounded(Element::f32, value * scale_[channel]) + shift_[channel]);
    if (layer_.residual) value = rounded(Element::f32, value + residual_[index]);
    return layer_.relu && value < 0 ? 0 : value;
  }

 private:
  double weight(int64_t tap, int64_t in, int64_t out) const {
    return weights_[(tap * layer_.channels_in + in) * width_ + out % width_];
  }

  float inverse_norm(size_t index) const {
    const auto out = static_cast<int64_t>(index % layer_.channels_out);
    float squares = 0;
    for (const Link& link : edges_.by_output()[static_cast<int64_t>(index / layer_.channels_out)]) {
      for (int64_t c = 0; c < depth_; ++c)
        squares += static_cast<float>(std::pow(weight(link.tap, out / width_ * depth_ + c, out), 2));
    }
    return 1 / std::sqrt(squares + 1e-8F);
  }

  double forward_sum(int64_t index) {
    const int64_t out = index % layer_.channels_out;
    for (const Link& link : edges_.by_output()[index / layer_.channels_out]) {
      for (int64_t in = out / width_ * depth_; in < (out / width_ + 1) * depth_; ++in)
        add(features_[int64_t{link.row} * layer_.channels_in + in], weight(link.tap, in, out));
    }
    return sum(depth_);
  }

  double feature_gradient(int64_t row, int64_t in) {
    for (const Link& link : edges_.by_input()[row]) {
      for (int64_t out = in / depth_ * width_; out < (in / depth_ + 1) * width_; ++out)
        add(gradient_[int64_t{link.row} * layer_.channels_out + out], weight(link.tap, in, out));
    }
    return sum(width_);
  }

  double weight_gradient(int64_t index) {
    const int64_t in = index / width_ % layer_.channels_in;
    const int64_t out = in / depth_ * width_ + index % width_;
    const std::span<const Pair> pairs = edges_.by_tap()[index / width_ / layer_.channels_in];
    float pull = 0;
    for (const Pair pair : layer_.normalises() ? pairs : pairs.first(0)) {
      const int64_t at = int64_t{pair.output} * layer_.channels_out + out;
      if (gradient_[at] != 0)
        pull += static_cast<float>(gradient_[at] * forward_sum(at) * norms_[at] * norms_[at]);
    }
    for (const Pair pair : pairs) {
      add(gradient_[int64_t{pair.output} * layer_.channels_out + out],
          features_[int64_t{pair.input} * layer_.channels_in + in]);
    }
    return sum(1) - (layer_.normalises() ? rounded(Element::f32, weights_[index] * pull) : 0);
  }

  double pooled(int64_t row, int64_t channel) {
    const bool averages = layer_.op == Op::avg_pool || layer_.op == Op::global_avg_pool ||
                          (layer_.op == Op::voxelize && layer_.reduce == Reduce::mean);
    const auto divisor = [&](int64_t output) {
      return averages ? std::max(1.0, static_cast<double>(edges_.by_output()[output].size())) : 1;
    };
    if (layer_.is_backward()) {
      for (const Link& link : edges_.by_input()[row])
        add(gradient_[int64_t{link.row} * layer_.channels_in + channel], 1 / divisor(link.row));
      return sum(1);
    }
    for (const Link& link : edges_.by_output()[row])
      add(features_[int64_t{link.row} * layer_.channels_in + channel], 1);
    return rounded(Element::f32, sum(1) / divisor(row));
  }

  void add(double row, double factor) {
    if (row == 0) return terms_.push_back(0);
    row = rounded(how_.rows, row);
    factor = rounded(how_.factors, factor);
    if (how_.halves == Element::f32) return terms_.push_back(row * factor);
    const double row_high = round_to(how_.halves, row);
    const double factor_high = round_to(how_.halves, factor);
    terms_.push_back(row_high * factor_high + row_high * round_to(how_.halves, factor - factor_high) +
                     round_to(how_.halves, row - row_high) * factor_high);
  }

  double accumulated(double total, std::span<const double> terms) const {
    if (how_.aligned_bits == 0) {
      for (const double term : terms) total = static_cast<float>(total + term);
      return total;
    }
    for (size_t first = 0; first < terms.size(); first += 8) {
      const std::span<const double> step = terms.subspan(first, std::min<size_t>(8, terms.size() - first));
      double largest = std::fabs(total);
      for (const double term : step) largest = std::max(largest, std::fabs(term));
      total = cut(total, largest, how_.aligned_bits);
      for (const double term : step) total += term == 0 ? 0 : cut(term, largest, how_.aligned_bits);
      total = cut(total, total, std::min(how_.aligned_bits, 24));
    }
    return total;
  }

  // Of the terms added since the last sum.
  double sum(int64_t per_edge) {
    const int64_t edges = std::ssize(terms_) / per_edge;
    const auto terms_of = [&](int64_t first, int64_t last) {
      return std::span(terms_).subspan(first * per_edge, (last - first) * per_edge);
    };
    for (int64_t edge = 1; how_.shuffled && edge < edges; ++edge) {
      const int64_t other = random_.integer(0, edge);
      if (other != edge) std::ranges::swap_ranges(terms_of(edge, edge + 1), terms_of(other, other + 1));
    }
    double all = 0;
    for (int split = 0; split < how_.splits; ++split) {
      const int64_t first = edges * split / how_.splits;
      const int64_t last = edges * (split + 1) / how_.splits;
      double total = 0;
      if (how_.partial == Element::f32 && how_.total == Element::f32) {
        total = accumulated(0, terms_of(first, last));
      } else {
        for (int64_t edge = first; edge < last; ++edge)
          total =
              rounded(how_.total, total + rounded(how_.partial, accumulated(0, terms_of(edge, edge + 1))));
      }
      all = static_cast<float>(all + rounded(how_.split_total, total));
    }
    terms_.clear();
    return all;
  }

  const Layer& layer_;
  const reference::EdgeMap& edges_;
  Arithmetic how_;
  int64_t depth_, width_;
  std::vector<double> features_, weights_, bias_, scale_, shift_, residual_, gradient_, plain_gradient_,
      norms_, terms_;
  Random random_{1};
};

}  // namespace

Operands emulate(const reference::Posed& posed, const Operands& inputs, const Arithmetic& arithmetic) {
  Emulator emulator(posed, inputs, arithmetic);
  Operands outputs;
  for (const OperandSpec& output : outputs_of(posed.problem)) {
    std::vector<double> values(element_count(output.shape));
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = emulator.element(output.role, i);
    outputs[output.role] = Tensor::from_values(output.element, output.shape, values);
  }
  return outputs;
}

}  // namespace lb::test
