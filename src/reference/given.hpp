#pragma once

#include "reference/check.hpp"

// Judging on a caller's own arrays. Unlike a fill, they need not have mixed signs, and no exact fill stands
// behind them to show a lost row.
namespace lb::reference {

// The first that holds a NaN or an infinity.
std::optional<Role> first_not_finite(const Operands& operands);
// Whether any element is not a NaN.
bool holds_a_number(const Tensor& tensor);

// Where the summed rows are mostly zero, as in a case saved from the sparse fill, only their other terms
// count.
std::shared_ptr<const Answer> solve_given(const Posed& posed, const Operands& inputs);

struct GivenVerdict {
  Verdict verdict;
  // Given if the rounding of a long sum could cause the mismatch as well as omitted rows: the error against
  // the bound of that rounding.
  std::optional<ErrorSummary> error_if_rounding;
};

GivenVerdict judge_given(const Answer& answer, Role role, const Tensor& output, const Numerics& numerics);

}  // namespace lb::reference
