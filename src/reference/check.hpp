#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/numerics.hpp"
#include "core/operands.hpp"
#include "core/result.hpp"
#include "reference/pose.hpp"

namespace lb::reference {

// `exact` is small integers whose sums no order can change; `sparse` is random reals among so many zeros that
// each sum has few terms; `real` is random reals, or the caller's own arrays.
enum class Fill { exact, sparse, real };
LB_ENUM_NAMES(Fill, "exact", "sparse", "real")

// The fills that a problem is checked on, `real` last. Where no sum is long, `sparse` would add nothing.
std::vector<Fill> fills_of(const Problem& problem);

// Every input of the problem's pass. Only the exact fill depends on the numerics, and only through
// fill_class.
Operands make_fill(const Posed& posed, Fill fill, const Numerics& numerics, uint64_t seed);
// Numerics of equal class share an exact fill, and so one reference computation.
int fill_class(const Problem& problem, const Numerics& numerics);

// The fp64 answer, with what its error bounds need.
struct Answer;
std::shared_ptr<const Answer> solve(const Posed& posed, const Operands& inputs, Fill fill);

// The answer rounded once to the outputs' elements.
Operands rounded_outputs(const Answer& answer);

// Says so if the answer is mostly zero where it has edges, so that agreeing with it proves little.
std::optional<std::string> weakness(const Answer& answer);

struct Verdict {
  std::optional<std::string> mismatch;  // names the voxel, the channel and, where it can be inferred, the tap
  std::optional<Coord> voxel;           // of the first mismatch, where it has one
  ErrorSummary error;
};

// Judges every element of every output.
Verdict judge(const Answer& answer, const Operands& outputs, const Numerics& numerics);
// Likewise for one output, which has its spec's shape and element.
Verdict judge(const Answer& answer, Role role, const Tensor& output, const Numerics& numerics);

// For each output but Role::pairs, two tensors of its element and shape, which may share their bytes with
// each other and with the answer. An output passes judge() if lowest <= x <= highest holds for every element,
// which it never does where one of the three is NaN. Otherwise only judge() can tell.
struct Limits {
  Operands lowest, highest;
};
Limits limits_of(const Answer& answer, const Numerics& numerics);

}  // namespace lb::reference
