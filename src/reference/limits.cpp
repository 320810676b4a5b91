#include <bit>

#include "reference/bound.hpp"
#include "reference/parallel.hpp"

namespace lb::reference {
namespace {

// The finite numbers of an output's element.
class Grid {
 public:
  explicit Grid(Element element)
      : smallest_normal_(smallest_normal(element)),
        spacing_(2 * unit_roundoff(element)),
        largest_((2 - spacing_) * (element == Element::f16 ? 0x1p15 : 0x1p127)) {}

  // The least one that is not below `value`. A NaN stays one.
  double at_least(double value) const {
    constexpr uint64_t kExponent = uint64_t{0x7FF} << 52;
    value = value < -largest_ ? -largest_ : value;
    const auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & kExponent);
    const double step = (binade < smallest_normal_ ? smallest_normal_ : binade) * spacing_;
    const double anchor = step * 0x1.8p52;  // whose last place is one step
    const double nearest = (value + anchor) - anchor;
    return nearest + (nearest < value ? step : 0);
  }
  double at_most(double value) const { return -at_least(-value); }

 private:
  double smallest_normal_, spacing_, largest_;
};

void write_limits(const Expected& expected, const Numerics& numerics, Tensor& lowest, Tensor& highest) {
  // Keeps the roundings of this arithmetic, and of the judge's, inside the bound.
  constexpr double kMargin = 0x1p-48;
  const Element element = lowest.element();
  const Grid grid(element);
  for_chunks(lowest.size(), kElementGrain, [&](int64_t first, int64_t last) {
    const int64_t width = lowest.size() / lowest.shape()[0];
    std::array<double, kStrip> low;
    std::array<double, kStrip> high;
    for (int64_t start = first; start < last;) {
      const int64_t row = start / width;
      const int64_t count = std::min({kStrip, last - start, (row + 1) * width - start});
      const Bound bound = row_bound(expected.summation, row, element, numerics);
      const float* magnitudes = expected.magnitude->as<float>() + start;
      expected.value.read(start, std::span(low).first(count));
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) {
        const double room = (1 - kMargin) * bound.at(low[i], magnitudes[i]) - kMargin * std::fabs(low[i]);
        high[i] = grid.at_most(low[i] + room);
        low[i] = grid.at_least(low[i] - room);
      }
      lowest.write(start, std::span(low).first(count));
      highest.write(start, std::span(high).first(count));
      start += count;
    }
  });
}

}  // namespace

Limits limits_of(const Answer& answer, const Numerics& numerics) {
  Limits limits;
  for (const OperandSpec& output : outputs_of(answer.posed.problem)) {
    if (output.role == Role::pairs) continue;
    const Expected& expected = answer.outputs.at(output.role);
    Tensor& lowest = limits.lowest[output.role];
    Tensor& highest = limits.highest[output.role];
    if (!expected.magnitude) {
      lowest = highest = expected.value;
      continue;
    }
    lowest = Tensor(output.element, output.shape);
    highest = Tensor(output.element, output.shape);
    write_limits(expected, numerics, lowest, highest);
  }
  return limits;
}

}  // namespace lb::reference
