#include "core/operands.hpp"

namespace lb {
namespace {

std::vector<OperandSpec> operands_of(const Problem& problem, bool outputs) {
  std::vector<OperandSpec> operands;
  for (int index = 0; index < kRoleCount; ++index) {
    const auto role = static_cast<Role>(index);
    const auto shape = shape_of(role, problem.layer, problem.rows_in(), problem.rows_out(), problem.edges);
    if (!shape || is_output(role) != outputs) continue;
    operands.push_back(
        {role, shape->element, Shape(shape->sizes.begin(), shape->sizes.begin() + shape->rank)});
  }
  return operands;
}

}  // namespace

std::vector<OperandSpec> inputs_of(const Problem& problem) { return operands_of(problem, false); }
std::vector<OperandSpec> outputs_of(const Problem& problem) { return operands_of(problem, true); }

}  // namespace lb
