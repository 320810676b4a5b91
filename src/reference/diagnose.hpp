#pragma once

#include "reference/bound.hpp"

namespace lb::reference {

struct Mismatch {
  Role role;
  Tensor actual;
  Numerics numerics;
  int64_t index;  // of the first wrong element
  int64_t count;  // of all wrong elements
};

// Puts a mismatch into words: where it is and, if one mistake explains it, what happened.
Verdict diagnose(const Answer& answer, const Mismatch& mismatch);
std::optional<std::string> explain(const Answer& answer, const Mismatch& mismatch);

std::string tap_text(const Window& window, int64_t tap);
std::vector<double> row_of(const Tensor& tensor, int64_t row);

// One row of an expected output, to be held against rows like those of the wrong one.
class ExpectedRow {
 public:
  ExpectedRow(const Expected& expected, int64_t row, const Mismatch& mismatch);

  bool allows(int64_t column, double value) const;
  bool allows(std::span<const double> values) const;

 private:
  Element element_;
  Bound bound_;
  std::vector<double> values_;
  const float* magnitudes_ = nullptr;  // null if the row is exact
};

}  // namespace lb::reference
