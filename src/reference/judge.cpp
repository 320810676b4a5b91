#include <cstring>
#include <mutex>
#include <stdexcept>

#include "core/text.hpp"
#include "reference/bound.hpp"
#include "reference/diagnose.hpp"
#include "reference/parallel.hpp"

namespace lb::reference {
namespace {

// Stands for an error or a ratio that is infinite or not a number, which JSON cannot hold.
constexpr double kOffScale = 1e30;

struct Tally {
  ErrorSummary error;
  int64_t wrong = 0;
  int64_t first_wrong = std::numeric_limits<int64_t>::max();

  void add(const Tally& other) {
    error.max_abs = std::max(error.max_abs, other.error.max_abs);
    error.bound_ratio = std::max(error.bound_ratio, other.error.bound_ratio);
    wrong += other.wrong;
    first_wrong = std::min(first_wrong, other.first_wrong);
  }
};

class Comparison {
 public:
  Comparison(const Expected& expected, const Tensor& actual, const Numerics& numerics)
      : expected_(expected), actual_(actual), numerics_(numerics) {}

  Tally tally() const {
    Tally total;
    std::mutex mutex;
    for_chunks(actual_.size(), 2 * kElementGrain, [&](int64_t first, int64_t last) {
      Tally tally;
      for (int64_t start = first; start < last; start += kStrip)
        compare_strip(start, std::min(kStrip, last - start), tally);
      const std::lock_guard lock(mutex);
      total.add(tally);
    });
    return total;
  }

 private:
  void compare_strip(int64_t start, int64_t count, Tally& tally) const {
    const size_t size = size_of(actual_.element());
    if (!expected_.magnitude && std::memcmp(actual_.data() + start * size,
                                            expected_.value.data() + start * size, count * size) == 0) {
      return;
    }
    std::array<double, kStrip> got;
    std::array<double, kStrip> wanted;
    actual_.read(start, std::span(got).first(count));
    expected_.value.read(start, std::span(wanted).first(count));
    if (!expected_.magnitude) {
      for (int64_t i = 0; i < count; ++i) {
        if (got[i] != wanted[i]) compare_element(start + i, got[i], wanted[i], 0, tally);
      }
      return;
    }
    const int64_t width = actual_.size() / actual_.shape()[0];
    for (int64_t done = 0, row = start / width; done < count; ++row) {
      const int64_t length = std::min(count, (row + 1) * width - start) - done;
      compare_within_row(row, start + done, length, &got[done], &wanted[done], tally);
      done += length;
    }
  }

  void compare_within_row(int64_t row, int64_t start, int64_t count, const double* got, const double* wanted,
                          Tally& tally) const {
    const Bound bound = row_bound(expected_.summation, row, actual_.element(), numerics_);
    const float* magnitudes = expected_.magnitude->as<float>() + start;
    double max_abs = 0;
    double max_ratio = 0;
    double ratios = 0;  // a maximum can drop a NaN; a sum cannot
#pragma omp simd reduction(max : max_abs, max_ratio) reduction(+ : ratios)
    for (int64_t i = 0; i < count; ++i) {
      const double error = std::fabs(got[i] - wanted[i]);
      const double ratio = error / bound.at(wanted[i], magnitudes[i]);
      max_abs = error > max_abs ? error : max_abs;
      max_ratio = ratio > max_ratio ? ratio : max_ratio;
      ratios += ratio;
    }
    if (max_ratio <= 1 && !std::isnan(ratios)) return tally.add({{max_abs, max_ratio}});
    for (int64_t i = 0; i < count; ++i) {
      compare_element(start + i, got[i], wanted[i], bound.at(wanted[i], magnitudes[i]), tally);
    }
  }

  void compare_element(int64_t index, double got, double wanted, double bound, Tally& tally) const {
    // The right answer overflows, or is a NaN from a caller's own arrays. No fill gives a NaN.
    if (!std::isfinite(got) && is_same_number(got, round_to(actual_.element(), wanted))) return;
    const double error = std::fabs(got - wanted);
    Tally one{{std::fmin(error, kOffScale), std::fmin(error / bound, kOffScale)}};
    if (one.error.bound_ratio > 1) {
      one.wrong = 1;
      one.first_wrong = index;
    }
    tally.add(one);
  }

  const Expected& expected_;
  const Tensor& actual_;
  const Numerics& numerics_;
};

// Pairs may come in any order within a tap; the reference's ascend by output row.
Tensor pairs_in_order(const Tensor& pairs, const Lists<Pair>& layout) {
  Tensor sorted(Element::i32, pairs.shape());
  for_chunks(layout.count, layout.total() < kElementGrain ? layout.count : 1,
             [&](int64_t first, int64_t last) {
               for (int64_t tap = first; tap < last; ++tap) {
                 Pair* begin = sorted.as<Pair>() + layout.starts[tap];
                 Pair* end = std::copy_n(pairs.as<Pair>() + layout.starts[tap], layout[tap].size(), begin);
                 const auto by_output = [](Pair a, Pair b) { return a.output < b.output; };
                 if (!std::is_sorted(begin, end, by_output)) std::sort(begin, end, by_output);
               }
             });
  return sorted;
}

}  // namespace

Verdict judge(const Answer& answer, Role role, const Tensor& output, const Numerics& numerics) {
  const Tensor actual = role == Role::pairs ? pairs_in_order(output, answer.posed.edges->by_tap()) : output;
  const Tally tally = Comparison(answer.outputs.at(role), actual, numerics).tally();
  Verdict verdict;
  if (tally.wrong > 0) verdict = diagnose(answer, {role, actual, numerics, tally.first_wrong, tally.wrong});
  verdict.error = tally.error;
  return verdict;
}

Verdict judge(const Answer& answer, const Operands& outputs, const Numerics& numerics) {
  Verdict verdict;
  Tally total;
  for (const OperandSpec& output : outputs_of(answer.posed.problem)) {
    const Tensor& actual = outputs.at(output.role);
    if (actual.element() != output.element || actual.shape() != output.shape) {
      throw std::logic_error(text("{} does not have the problem's shape and element", name_of(output.role)));
    }
    const Verdict one = judge(answer, output.role, actual, numerics);
    if (!verdict.mismatch) verdict = one;
    total.add({one.error});
  }
  verdict.error = total.error;
  return verdict;
}

}  // namespace lb::reference
