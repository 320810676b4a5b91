#include <cmath>
#include <cstdlib>

#include "reference/answer.hpp"
#include "reference/cells.hpp"
#include "reference/nonzeros.hpp"
#include "reference/parallel.hpp"
#include "reference/recipe.hpp"

namespace lb::reference {
namespace {

using Values = std::vector<double>;

// Builds rows from their links. add(row, link, values, magnitudes) starts from zeros for each row.
template <class Add>
Expected fold_links(const Adjacency& links, int64_t width, bool exact, const Add& add) {
  const Shape shape{links.count, width};
  Expected result{Tensor(exact ? Element::f32 : Element::f64, shape)};
  if (!exact) result.magnitude = Tensor(Element::f32, shape);
  result.summation.edge_starts = links.starts;
  const int64_t cost = width * (1 + links.total() / std::max<int64_t>(1, links.count));
  for_chunks(links.count, rows_per_chunk(cost / 4), [&](int64_t first, int64_t last) {
    Add own = add;  // with scratch rows of its own
    Values values;
    Values magnitudes;
    for (int64_t row = first; row < last; ++row) {
      values.assign(width, 0);
      magnitudes.assign(width, 0);
      for (const Link& link : links[row]) own(row, link, values, magnitudes);
      result.value.write(row * width, values);
      if (!exact) result.magnitude->write(row * width, magnitudes);
    }
  });
  return result;
}

Expected maxima(const Question& question) {
  const int64_t width = question.layer.channels_in;
  const Adjacency& links = question.edges.by_output();
  const Tensor& features = question.inputs.at(Role::features);
  return fold_links(links, width, true,
                    [&, x = Values(width)](int64_t row, const Link& link, Values& most, Values&) mutable {
                      features.read(link.row * width, x);
                      if (&link == links[row].data()) most = x;
                      for (int64_t c = 0; c < width; ++c)
                        most[c] = x[c] > most[c] || std::isnan(x[c]) ? x[c] : most[c];
                    });
}

Expected maxima_gradient(const Question& question) {
  const int64_t width = question.layer.channels_in;
  const Tensor& features = question.inputs.at(Role::features);
  const Tensor& saved = question.inputs.at(Role::saved_output);
  const Expected ties = fold_links(question.edges.by_output(), width, false,
                                   [&, x = Values(width), most = Values(width)](
                                       int64_t row, const Link& link, Values& count, Values&) mutable {
                                     features.read(link.row * width, x);
                                     saved.read(row * width, most);
                                     for (int64_t c = 0; c < width; ++c)
                                       count[c] += is_same_number(x[c], most[c]) ? 1 : 0;
                                   });
  const Tensor shares = tabulate(
      Element::f64, saved.shape(),
      [](int64_t, double gradient, double count) { return gradient / std::max(count, 1.0); },
      question.inputs.at(Role::grad_output), ties.value);
  Expected result = fold_links(question.edges.by_input(), width, false,
                               [&, x = Values(width), most = Values(width)](
                                   int64_t row, const Link& link, Values& sums, Values& magnitudes) mutable {
                                 features.read(row * width, x);
                                 saved.read(link.row * width, most);
                                 const double* share = shares.as<double>() + link.row * width;
                                 for (int64_t c = 0; c < width; ++c) {
                                   const double term = is_same_number(x[c], most[c]) ? share[c] : 0;
                                   sums[c] += term;
                                   magnitudes[c] += std::fabs(term);
                                 }
                               });
  result.summation.scale_roundings = 2;
  return result;
}

// Every other pool is linear: an output row is a weighted sum of input rows, which may then be divided by the
// sum of the weights.
class LinearPool {
 public:
  explicit LinearPool(const Question& question)
      : question_(question),
        layer_(question.layer),
        interpolates_(layer_.op == Op::devoxelize && layer_.interpolation == Interpolation::trilinear),
        averages_(layer_.op != Op::sum_pool && layer_.op != Op::global_sum_pool &&
                  layer_.op != Op::devoxelize &&
                  (layer_.op != Op::voxelize || layer_.reduce == Reduce::mean)),
        tap_weights_(layer_.window.taps(), 1.0) {
    if (layer_.op != Op::trilinear_upsample) return;
    for (int tap = 0; tap < layer_.window.taps(); ++tap) {
      for (int axis = 0; axis < 3; ++axis) {
        const int stride = layer_.window.stride[axis];
        tap_weights_[tap] *=
            1 - std::abs(layer_.window.tap_position(tap)[axis] - (stride - 1)) / static_cast<double>(stride);
      }
    }
  }

  Expected solve() const {
    const bool backward = layer_.is_backward();
    const int64_t width = layer_.channels_in;
    const Tensor& source = question_.inputs.at(backward ? Role::grad_output : Role::features);
    const Tensor divisors = averages_ ? weight_sums() : Tensor();
    const bool exact = question_.fill == Fill::exact && !averages_ && !interpolates_;
    const bool sums_exactly = question_.fill == Fill::sparse && adds_narrow_rows(layer_);
    const bool sparse = question_.fill == Fill::sparse && !sums_exactly;
    const bool rounds = question_.adding == Adding::in_row_order;
    const Nonzeros nonzeros = sparse ? nonzeros_of({source, source}) : Nonzeros();
    const Adjacency& links = backward ? question_.edges.by_input() : question_.edges.by_output();
    Expected result = fold_links(
        links, width, exact,
        [&, x = Values(width)](int64_t row, const Link& link, Values& sums, Values& magnitudes) mutable {
          const int64_t output = backward ? link.row : row;
          const double factor =
              weight(output, link.tap) / (averages_ && backward ? divisors.as<double>()[output] : 1);
          // In fp32, 1 - fraction errs by up to 2^-25 however small it is. With an eighth more weight, the
          // scale roundings cover that on all three axes.
          const double size = interpolates_ ? factor + 0.125 : factor;
          const auto add = [&](int64_t c, double value) {
            sums[c] += factor * value;
            magnitudes[c] += size * std::fabs(value);
          };
          if (sparse) {
            for (const Nonzero& term : nonzeros[link.row]) add(term.column, term.value);
          } else {
            source.read(link.row * width, x);
            for (int64_t c = 0; c < width; ++c) add(c, x[c]);
          }
          for (int64_t c = 0; rounds && c < width; ++c) sums[c] = static_cast<float>(sums[c]);
        });
    if (sparse) result.summation.nonzero_terms = most_terms(links, nonzeros, width, 1);
    if (sums_exactly) result.summation.terms_per_edge = 0;
    if (averages_ && !backward) divide(result, divisors);
    result.summation.scale_roundings = scale_roundings();
    return result;
  }

 private:
  double weight(int64_t output, int tap) const {
    if (!interpolates_) return tap_weights_[tap];
    const Point position = *grid_position(*question_.points, output);
    double product = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const double fraction = position[axis] - std::floor(position[axis]);
      product *= (tap >> (2 - axis) & 1) == 1 ? fraction : 1 - fraction;
    }
    return product;
  }

  // 1 for a row with no edge.
  Tensor weight_sums() const {
    const Adjacency& links = question_.edges.by_output();
    return tabulate(Element::f64, {links.count}, [&](int64_t row) {
      double sum = links[row].empty() ? 1 : 0;
      for (const Link& link : links[row]) sum += weight(row, link.tap);
      return sum;
    });
  }

  void divide(Expected& sums, const Tensor& divisors) const {
    const auto quotient = [&](int64_t i, double sum) {
      return sum / divisors.as<double>()[i / layer_.channels_in];
    };
    sums.value = tabulate(Element::f64, sums.value.shape(), quotient, sums.value);
    if (question_.fill != Fill::exact || layer_.has_kernel_map()) {
      sums.magnitude = tabulate(Element::f32, sums.value.shape(), quotient, *sums.magnitude);
      return;
    }
    // A batch item or a voxel can have so many terms that a bound on their sum would hide the loss of one.
    // The exact fill's sum has no error, so only the division may.
    sums.magnitude = tabulate(
        Element::f32, sums.value.shape(), [](int64_t, double mean) { return std::fabs(mean); }, sums.value);
    sums.summation.terms_per_edge = 0;
  }

  double scale_roundings() const {
    if (interpolates_) return 8;
    if (layer_.op != Op::trilinear_upsample) return averages_ ? 2 : 0;
    // An axis's weight is at least 1 / stride and errs by a rounding of 1, above and below the line.
    const Axes& stride = layer_.window.stride;
    return 8 + stride[0] + stride[1] + stride[2];
  }

  const Question& question_;
  const Layer& layer_;
  bool interpolates_, averages_;
  Values tap_weights_;
};

}  // namespace

ExpectedOutputs solve_pool(const Question& question) {
  const bool backward = question.layer.is_backward();
  const Role role = backward ? Role::grad_features : Role::output;
  if (!question.layer.takes_maxima()) return {{role, LinearPool(question).solve()}};
  return {{role, backward ? maxima_gradient(question) : maxima(question)}};
}

}  // namespace lb::reference
