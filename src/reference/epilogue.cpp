#include "reference/epilogue.hpp"

#include <cmath>

#include "reference/parallel.hpp"

namespace lb::reference {
namespace {

void add_to_channels(const Tensor& tensor, Expected& output) {
  const std::vector<double> terms = tensor.values();
  const Shape shape = output.value.shape();
  output.value = tabulate(
      output.value.element(), shape, [&](int64_t i, double sum) { return sum + terms[i % terms.size()]; },
      output.value);
  ++output.summation.other_terms;
  if (!output.magnitude) return;
  output.magnitude = tabulate(
      Element::f32, shape, [&](int64_t i, double sum) { return sum + std::fabs(terms[i % terms.size()]); },
      *output.magnitude);
}

// A scale multiplies each term so far, and so each error so far, and then rounds once.
void scale_channels(const Tensor& tensor, Expected& output) {
  const std::vector<double> scales = tensor.values();
  const Shape shape = output.value.shape();
  output.value = tabulate(
      output.value.element(), shape, [&](int64_t i, double sum) { return sum * scales[i % scales.size()]; },
      output.value);
  Summation& summation = output.summation;
  ++summation.scale_roundings;
  for (const double scale : scales) {
    if (std::isfinite(scale)) summation.gain = std::max(summation.gain, std::fabs(scale));
  }
  if (!output.magnitude) return;
  output.magnitude = tabulate(
      Element::f32, shape, [&](int64_t i, double sum) { return sum * std::fabs(scales[i % scales.size()]); },
      *output.magnitude);
}

}  // namespace

void add_residual(const Tensor& residual, Expected& output) {
  const Shape shape = output.value.shape();
  output.value = tabulate(
      output.value.element(), shape, [](int64_t, double sum, double term) { return sum + term; },
      output.value, residual);
  ++output.summation.other_terms;
  ++output.summation.later_steps;
  if (!output.magnitude) return;
  output.magnitude = tabulate(
      Element::f32, shape, [](int64_t, double sum, double term) { return sum + std::fabs(term); },
      *output.magnitude, residual);
}

void add_epilogue(const Layer& layer, const Operands& inputs, Expected& output) {
  if (layer.bias) add_to_channels(inputs.at(Role::bias), output);
  if (layer.scale_shift) {
    scale_channels(inputs.at(Role::channel_scale), output);
    add_to_channels(inputs.at(Role::channel_shift), output);
    output.summation.later_steps += 2;
  }
  if (layer.residual) add_residual(inputs.at(Role::residual), output);
  if (layer.relu) {
    output.value = tabulate(
        output.value.element(), output.value.shape(),
        [](int64_t, double value) { return value < 0 ? 0 : value; }, output.value);
  }
}

}  // namespace lb::reference
