#include "reference/given.hpp"

#include <atomic>

#include "reference/bound.hpp"
#include "reference/parallel.hpp"
#include "reference/recipe.hpp"

namespace lb::reference {
namespace {

// From here on, partial sums of mixed signs are far below the magnitude.
constexpr double kManyRows = 1024;
// The share of the magnitude by which two plain loops differ, if only one fuses its multiplications.
constexpr double kLoopsDiffer = 8 * unit_roundoff(Element::f32);

template <class Test>
int64_t count_where(const Tensor& tensor, Test test) {
  std::atomic<int64_t> count = 0;
  for_chunks(tensor.size(), kElementGrain, [&](int64_t first, int64_t last) {
    std::vector<double> values(last - first);
    tensor.read(first, values);
    count += std::ranges::count_if(values, test);
  });
  return count;
}

// Zero times an infinity is not zero, so no term may then be skipped.
bool is_sparse(const Layer& layer, const Operands& inputs) {
  if (layer.op == Op::map || layer.takes_maxima() || adds_narrow_rows(layer)) return false;
  const Tensor& rows = inputs.at(summed_rows(layer));
  if (16 * count_where(rows, [](double value) { return value != 0; }) > rows.size()) return false;
  return !first_not_finite(inputs);
}

// Whether each term is a row, so that a sum can be as long as the cloud.
bool sums_rows(const Layer& layer) { return layer.pass == Pass::wgrad || !layer.has_kernel_map(); }

// The part of the error that summing may cause, for the elements of one output row.
class Room {
 public:
  Room(const Layer& layer, const Summation& summation, int64_t row, Element output, const Numerics& numerics)
      : bound_(row_bound(summation, row, output, numerics)),
        terms_(static_cast<double>(summation.terms(row))),
        rows_(sums_rows(layer) ? terms_ : static_cast<double>(summation.edges(row))),
        is_long_(sums_rows(layer) && terms_ > kManyRows),
        may_truncate_(layer.dtype != Dtype::fp32),
        drift_(std::clamp(std::ldexp(terms_ - kFewTerms, -numerics.accumulator_bits), 0.0, 0.25)),
        other_roundings_(bound_.of_magnitude - summing_error(terms_, precision_of(Element::f32))) {}

  const Bound& bound() const { return bound_; }

  double for_any_order(double value, double magnitude) const {
    return std::max(bound_.of_magnitude * magnitude, drift(value, magnitude));
  }

  // The same, but short of what a row adds, unless roundings at random come to more.
  double hiding_no_row(double value, double magnitude) const {
    const double most = for_any_order(value, magnitude);
    // Tensor cores cut toward zero, so they drift whatever the signs are.
    const double drifting = may_truncate_ ? most : drift(value, magnitude);
    const double half_row = magnitude / (2 * std::max(rows_, 1.0));
    return std::min(most, std::max(std::min(drifting, half_row), at_random(value, magnitude)));
  }

 private:
  // Terms of one sign can all round the same way, so that their errors add up instead of walking.
  double drift(double value, double magnitude) const { return drift_ * value * (value / magnitude); }

  // A long sum's partial sums go from 0 to the value, and stray by some magnitude / sqrt(terms). The first
  // part is four deviations of the roundings on that way, and the second covers the straying.
  double at_random(double value, double magnitude) const {
    if (!is_long_) return bound_.of_magnitude * magnitude;
    const double root = std::sqrt(terms_);
    return unit_roundoff(Element::f32) * (root * std::fabs(value) + 8 * magnitude) +
           other_roundings_ * (std::fabs(value) + 16 * magnitude / root);
  }

  Bound bound_;
  double terms_, rows_;
  bool is_long_, may_truncate_;
  double drift_, other_roundings_;
};

class GivenJudge {
 public:
  using Rule = double (Room::*)(double, double) const;

  GivenJudge(const Answer& answer, Role role, const Tensor& output, const Numerics& numerics)
      : answer_(answer), role_(role), output_(output), numerics_(numerics) {}

  // judge() on an answer whose magnitudes are scaled so that its bound is the rule's. An element that is
  // very near `also_right` is compared with it instead.
  Verdict by(Rule rule, const Tensor* also_right = nullptr) const {
    const Expected& expected = answer_.outputs.at(role_);
    Answer adjusted = answer_;
    Expected& wanted = adjusted.outputs.at(role_);
    wanted.magnitude = Tensor(Element::f32, output_.shape());
    if (also_right != nullptr) wanted.value = Tensor(Element::f64, output_.shape());
    const int64_t width = output_.size() / output_.shape()[0];
    for_chunks(output_.shape()[0], rows_per_chunk(width), [&](int64_t first, int64_t last) {
      std::vector<double> values(width);
      for (int64_t row = first; row < last; ++row) {
        const Room room(answer_.posed.problem.layer, expected.summation, row, output_.element(), numerics_);
        const float* magnitudes = expected.magnitude->as<float>() + row * width;
        float* scaled = wanted.magnitude->as<float>() + row * width;
        expected.value.read(row * width, values);
        for (int64_t i = 0; i < width; ++i) {
          const double allowed = allowance(room, rule, row * width + i, values[i], magnitudes[i]);
          scaled[i] = allowed > 0 ? static_cast<float>(allowed / room.bound().of_magnitude) : 0;
          if (also_right == nullptr) continue;
          const double other = also_right->at(row * width + i);
          const double error = std::fabs(output_.at(row * width + i) - other);
          const double near = room.bound().at(other, 0) + kLoopsDiffer * magnitudes[i];
          if (std::isfinite(other) && error <= near) values[i] = other;
        }
        if (also_right != nullptr) wanted.value.write(row * width, values);
      }
    });
    return judge(adjusted, role_, output_, numerics_);
  }

 private:
  // A shift or a residual may cancel a sum of one sign, which drifts no less for that. So the rule is for the
  // element without them.
  double allowance(const Room& room, Rule rule, int64_t index, double value, double magnitude) const {
    double added = 0;
    for (const Role role : {Role::channel_shift, Role::residual}) {
      const auto input = answer_.inputs.find(role);
      if (input == answer_.inputs.end()) continue;
      const double term = input->second.at(index % input->second.size());
      value -= term;
      added += std::fabs(term);
    }
    magnitude -= added;
    // After a ReLU, what is left can be more than the sum was.
    if (added > 0) value = std::min(std::fabs(value), magnitude);
    return (magnitude > 0 ? (room.*rule)(value, magnitude) : 0) + room.bound().of_magnitude * added;
  }

  const Answer& answer_;
  Role role_;
  const Tensor& output_;
  const Numerics& numerics_;
};

Tensor summed_in_row_order(const Answer& answer, Role role) {
  const Problem& problem = answer.posed.problem;
  return solve_arithmetic({problem.layer, *answer.posed.edges, problem.points.get(), answer.inputs,
                           answer.fill, Adding::in_row_order})
      .at(role)
      .value;
}

}  // namespace

std::optional<Role> first_not_finite(const Operands& operands) {
  for (const auto& [role, tensor] : operands) {
    if (count_where(tensor, [](double value) { return !std::isfinite(value); }) > 0) return role;
  }
  return std::nullopt;
}

bool holds_a_number(const Tensor& tensor) {
  return count_where(tensor, [](double value) { return !std::isnan(value); }) > 0;
}

std::shared_ptr<const Answer> solve_given(const Posed& posed, const Operands& inputs) {
  return solve(posed, inputs, is_sparse(posed.problem.layer, inputs) ? Fill::sparse : Fill::real);
}

GivenVerdict judge_given(const Answer& answer, Role role, const Tensor& output, const Numerics& numerics) {
  if (!answer.outputs.at(role).magnitude || output.size() == 0)
    return {judge(answer, role, output, numerics)};
  const GivenJudge given(answer, role, output, numerics);
  Verdict verdict = given.by(&Room::hiding_no_row);
  if (verdict.mismatch && sums_rows(answer.posed.problem.layer)) {
    // A plain fp32 loop can drift by many rows, but only to one value.
    const Tensor plain_loop = summed_in_row_order(answer, role);
    const double max_abs = verdict.error.max_abs;
    verdict = given.by(&Room::hiding_no_row, &plain_loop);
    verdict.error.max_abs = max_abs;
  }
  if (!verdict.mismatch) return {verdict};
  const Verdict lenient = given.by(&Room::for_any_order);
  if (lenient.mismatch) return {verdict};
  return {verdict, lenient.error};
}

}  // namespace lb::reference
