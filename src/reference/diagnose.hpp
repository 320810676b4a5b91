#pragma once

#include "reference/answer.hpp"

namespace lb::reference {

struct Mismatch {
  Role role;
  Tensor actual;
  int64_t index;  // of the first wrong element
  int64_t count;  // of all wrong elements
};

// Puts a mismatch into words: where it is and, if one fault explains its whole row, what happened.
Verdict diagnose(const Answer& answer, const Mismatch& mismatch, const Numerics& numerics);

}  // namespace lb::reference
